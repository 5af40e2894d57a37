#include "core/key/concealment.hpp"

#include <functional>
#include <map>

#include "base/encoding/sha256.hpp"
#include "core/key/parts.hpp"

namespace hotstart::key {
namespace {

constexpr std::size_t kConcealedSize = 16;

using Rewrite = std::function<std::string(const Part&)>;

/// Applies `rewrite` to each plain value.
std::string rewritten(const Part& value, const Rewrite& rewrite, std::string_view spared = {},
                      std::size_t depth = 0) {
  if (depth > kMaxDepth + 1) throw wire::Malformed("a value is nested too deeply");
  if (value.encoding == spared) return std::string(spared);
  if (!value.has_items()) return rewrite(value);
  std::string payload;
  for (const Part& item : value.items()) payload += rewritten(item, rewrite, spared, depth + 1);
  std::string encoding(1, value.tag);
  wire::put_string(encoding, payload);
  return encoding;
}

std::string rewritten_record(std::string_view bytes, const Rewrite& rewrite,
                             std::string_view spared = {}) {
  const Record record = parse_record(bytes);
  std::string result(kRecordMagic);
  wire::put_string(result, record.name);
  for (const auto& [name, encoding] : record.fields) {
    wire::put_string(result, name);
    result += rewritten(Part::first_of(encoding), rewrite, spared);
  }
  if (!record.variant.empty()) {
    result.append({'\0', tag::kBytes});
    wire::put_string(result, record.variant);
  }
  return result;
}

std::string conceal(const Part& value) {
  const bool may_be_text = value.tag == tag::kText || value.tag == tag::kBytes ||
                           (value.tag == tag::kInteger && value.payload.size() > 9);
  if (!may_be_text || value.payload.empty()) return std::string(value.encoding);
  std::string encoding(1, tag::kConcealed);
  wire::put_string(encoding, wire::bytes_of(Sha256::of(value.encoding)).substr(0, kConcealedSize));
  return encoding;
}

}  // namespace

std::string concealed(std::string_view record, std::string_view spared) {
  return rewritten_record(record, conceal, spared);
}

std::string revealed(std::string_view record, const Record& known) {
  std::map<std::string, std::string_view, std::less<>> values;
  for (const Record::Field& field : known.fields) {
    rewritten(Part::first_of(field.encoding), [&](const Part& value) {
      return values.emplace(conceal(value), value.encoding).first->first;
    });
  }
  return rewritten_record(record, [&](const Part& value) {
    const auto found = values.find(value.encoding);
    return std::string(found != values.end() ? found->second : value.encoding);
  });
}

}  // namespace hotstart::key
