#include "core/entry/travel.hpp"

#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "core/entry/conditions.hpp"
#include "core/key/access.hpp"
#include "core/key/concealment.hpp"
#include "core/key/key_data.hpp"

namespace hotstart::entry {

BlobPtr concealed(const BlobPtr& blob) {
  Head head = blob->head();
  const std::string record =
      head.is_concealed ? std::string(head.key_record)
                        : key::concealed(head.key_record, detail::Access::encoding(host()));
  const std::string conditions = head.variant_of ? without_texts(conditions_of(head)) : "";
  if (record == head.key_record && conditions == head.conditions && head.subject.empty())
    return blob;
  head.subject = {};
  head.is_concealed = head.is_concealed || record != head.key_record;
  head.key_record = record;
  head.conditions = conditions;
  return std::make_shared<const Blob>(blob, std::move(head));
}

BlobPtr revealed(const BlobPtr& blob, const Key& key) {
  if (!blob->head().is_concealed) return blob;
  Head head = blob->head();
  std::string_view variant;
  os::attempt([&] { variant = key::parse_record(head.key_record).variant; });
  const Key stored = head.variant_of ? key::variant_key(key, variant) : key;
  head.key_record = detail::Access::data(stored).record;
  head.subject = detail::Access::data(key).subject;
  head.is_concealed = false;
  if (Sha256::of(head.key_record) != head.header.key) return blob;
  return std::make_shared<const Blob>(blob, std::move(head));
}

}  // namespace hotstart::entry
