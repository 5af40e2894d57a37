#include "key/key_stem.hpp"

#include <memory>
#include <utility>

#include "encoding/wire.hpp"
#include "key/access.hpp"
#include "key/encoding.hpp"
#include "key/key_data.hpp"

namespace hotstart::key {

Stem::Stem(Key base, std::string field)
    : base_(std::move(base)), field_(std::move(field)), start_(detail::Access::data(base_).record) {
  wire::put_string(start_, field_);
  after_start_.update(start_);
}

Key Stem::with(const Value& value) const {
  const std::string& encoding = detail::Access::encoding(value);
  if (encoding.size() > kMaxRecordedValue || !detail::Access::files(value).empty()) {
    return base_.with(field_, value);
  }
  auto data = std::make_shared<detail::KeyData>();
  data->record.reserve(start_.size() + encoding.size());
  data->record.append(start_).append(encoding);
  data->files = detail::Access::data(base_).files;
  data->adapter = adapter_of(base_);
  return detail::Access::make<Key>(std::move(data), after_start_.finish_copy_with(encoding));
}

}  // namespace hotstart::key
