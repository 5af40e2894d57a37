#include "core/key/key_stem.hpp"

#include <memory>
#include <utility>

#include "base/encoding/wire.hpp"
#include "core/key/access.hpp"
#include "core/key/encoding.hpp"
#include "core/key/key_data.hpp"

namespace hotstart::key {
namespace {

/// Whether a key's record ends in the value's encoding, and the key keeps nothing else of it.
bool is_recorded_as_it_is(const Value& value) {
  return detail::Access::encoding(value).size() <= kMaxRecordedValue &&
         detail::Access::files(value).empty();
}

}  // namespace

Stem::Stem(Key base, std::string field)
    : base_(std::move(base)), field_(std::move(field)), start_(detail::Access::data(base_).record) {
  wire::put_string(start_, field_);
  after_start_.update(start_);
}

Key Stem::with(const Value& value) const {
  if (!is_recorded_as_it_is(value)) return base_.with(field_, value);
  const std::string& encoding = detail::Access::encoding(value);
  auto data = std::make_shared<detail::KeyData>();
  data->record.reserve(start_.size() + encoding.size());
  data->record.append(start_).append(encoding);
  data->files = detail::Access::data(base_).files;
  return detail::Access::make<Key>(std::move(data), after_start_.finish_copy_with(encoding));
}

Key Stem::outline(const Value& value) const {
  if (!is_recorded_as_it_is(value)) return with(value);
  // It owns nothing, so that threads do not contend for a count.
  std::shared_ptr<const detail::KeyData> borrowed(std::shared_ptr<void>(),
                                                  &detail::Access::data(base_));
  return detail::Access::make<Key>(std::move(borrowed),
                                   after_start_.finish_copy_with(detail::Access::encoding(value)));
}

}  // namespace hotstart::key
