#include "hotstart/key.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding/readable.hpp"
#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "core/key/access.hpp"
#include "core/key/encoding.hpp"
#include "core/key/key_data.hpp"
#include "hotstart/error.hpp"

namespace hotstart {
namespace {

using detail::Access;
using detail::KeyData;

void check_name(std::string_view name, std::string_view of_what) {
  if (name.empty() || name.size() > key::kMaxNameSize) {
    throw UsageError(fmt::format("the name of {} must have 1 to {} bytes, but '{:.60}' has {}",
                                 of_what, key::kMaxNameSize, name, name.size()));
  }
}

void check_field_count(std::size_t count) {
  if (count > key::kMaxFields) {
    throw UsageError(fmt::format("a key has {} fields, more than {}; put them in a map", count,
                                 key::kMaxFields));
  }
}

void put_value(std::string& record, std::string_view encoding) {
  if (encoding.size() <= key::kMaxRecordedValue) {
    record += encoding;
    return;
  }
  std::string summary;
  wire::put_number(summary, encoding.size());
  summary += wire::bytes_of(Sha256::of(encoding));
  record += key::tag::kLong;
  wire::put_string(record, summary);
}

std::string encode(key::Record plain) {
  std::ranges::sort(plain.fields, {}, &key::Record::Field::name);
  const auto twice = std::ranges::adjacent_find(plain.fields, {}, &key::Record::Field::name);
  if (twice != plain.fields.end()) {
    throw UsageError(fmt::format("the key '{}' has the field '{}' twice", plain.name, twice->name));
  }
  std::string record(key::kRecordMagic);
  wire::put_string(record, plain.name);
  for (const auto& [name, encoding] : plain.fields) {
    wire::put_string(record, name);
    put_value(record, encoding);
  }
  return record;
}

void add_files(KeyData& data, const Value& value) {
  data.files.insert(data.files.end(), Access::files(value).begin(), Access::files(value).end());
}

std::shared_ptr<const KeyData> make_data(std::string_view name,
                                         const std::vector<Key::Field>& fields) {
  check_name(name, "a key");
  check_field_count(fields.size());
  auto data = std::make_shared<KeyData>();
  key::Record plain{name, {}};
  plain.fields.reserve(fields.size());
  for (const Key::Field& field : fields) {
    check_name(field.name, "a key's field");
    plain.fields.push_back({field.name, Access::encoding(field.value)});
    add_files(*data, field.value);
  }
  data->record = encode(std::move(plain));
  return data;
}

Key extend(const KeyData& base, std::string_view field, const Value& value) {
  key::Record plain = key::parse_record(base.record);
  plain.fields.push_back({field, Access::encoding(value)});
  if (!field.empty()) check_field_count(plain.fields.size());
  auto data =
      std::make_shared<KeyData>(KeyData{encode(std::move(plain)), base.files, base.subject});
  add_files(*data, value);
  return Access::make<Key>(std::shared_ptr<const KeyData>(std::move(data)));
}

Key ending_in(std::string record, std::string_view variant, const std::string& subject = {}) {
  wire::put_string(record, {});
  record += key::tag::kBytes;
  wire::put_string(record, variant);
  return Access::make<Key>(
      std::make_shared<const KeyData>(KeyData{std::move(record), {}, subject}));
}

}  // namespace

Key::Key(std::shared_ptr<const KeyData> data)
    : data_(std::move(data)), digest_(Sha256::of(data_->record)) {}

Key::Key(std::string_view name, const std::vector<Field>& fields) : Key(make_data(name, fields)) {}

Key Key::with(std::string_view field, const Value& value) const {
  check_name(field, "a key's field");
  return extend(*data_, field, value);
}

Key Key::about(std::string_view subject) const {
  const std::string kept(first_bytes(subject, key::kMaxSubjectSize));
  return {std::make_shared<const KeyData>(KeyData{data_->record, data_->files, kept}), digest_};
}

// NOLINTNEXTLINE(bugprone-exception-escape): the record is one that we encoded.
std::string_view Key::name() const noexcept {
  return wire::Reader(std::string_view(data_->record).substr(key::kRecordMagic.size())).string();
}

std::string Key::hex() const { return wire::hex(wire::bytes_of(digest_)); }

Key key::salted(const Key& plain, std::string_view salt) {
  return extend(Access::data(plain), {}, Value(salt));
}

Key key::variant_key(const Key& base, std::string_view variant) {
  return ending_in(Access::data(base).record, variant, Access::data(base).subject);
}

Key key::variant_list_key(const Digest& base) {
  std::string record(kRecordMagic);
  wire::put_string(record, kVariantListName);
  return ending_in(std::move(record), wire::bytes_of(base));
}

}  // namespace hotstart
