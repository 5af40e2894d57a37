#include <cstring>

#include "capi/handles.hpp"

namespace hotstart::capi {
namespace {

/// The name under which a value goes into whatever is open.
std::string field_name(const hotstart_key& key, const char* field) {
  if (key.open.empty() || key.open.back().is_map) return required(field, "field");
  if (field != nullptr) {
    throw UsageError(std::string("the field '") + field +
                     "' was added inside a list; pass NULL, or call hotstart_key_end first");
  }
  return {};
}

void place(hotstart_key& key, const std::string& field, const Value& value) {
  if (key.open.empty()) {
    key.key = key.key.with(field, value);
  } else {
    key.open.back().items.emplace_back(field, value);
  }
}

template <class F>
hotstart_status add(hotstart_key* key, const char* field, F make_value) {
  return build(key, "key", [&] { place(*key, field_name(*key, field), make_value()); });
}

hotstart_status begin(hotstart_key* key, const char* field, bool is_map) {
  return build(key, "key", [&] { key->open.push_back({field_name(*key, field), is_map}); });
}

void end(hotstart_key& key) {
  if (key.open.empty()) throw UsageError("hotstart_key_end has no list or map to end");
  hotstart_key::Open ended = std::move(key.open.back());
  key.open.pop_back();
  if (ended.is_map) return place(key, ended.field, Value::map(std::move(ended.items)));
  std::vector<Value> items;
  items.reserve(ended.items.size());
  for (auto& [no_name, item] : ended.items) items.push_back(std::move(item));
  place(key, ended.field, Value::list(items));
}

}  // namespace
}  // namespace hotstart::capi

namespace capi = hotstart::capi;

const hotstart::Key& hotstart_key::finished() const {
  check();
  if (!open.empty()) {
    throw hotstart::UsageError("the key's field '" + open.front().field +
                               "' has not ended; call hotstart_key_end");
  }
  return key;
}

hotstart_status hotstart_key_new(const char* name, hotstart_key** key) {
  return capi::guard([&] {
    hotstart_key*& result = capi::cleared(key, "key");
    result = new hotstart_key(capi::required(name, "name"));
  });
}

void hotstart_key_free(hotstart_key* key) { delete key; }

hotstart_status hotstart_key_add_none(hotstart_key* key, const char* field) {
  return capi::add(key, field, [] { return nullptr; });
}

hotstart_status hotstart_key_add_bool(hotstart_key* key, const char* field, int value) {
  return capi::add(key, field, [&] { return value != 0; });
}

hotstart_status hotstart_key_add_int(hotstart_key* key, const char* field, int64_t value) {
  return capi::add(key, field, [&] { return value; });
}

hotstart_status hotstart_key_add_uint(hotstart_key* key, const char* field, uint64_t value) {
  return capi::add(key, field, [&] { return value; });
}

hotstart_status hotstart_key_add_float(hotstart_key* key, const char* field, double value) {
  return capi::add(key, field, [&] { return value; });
}

hotstart_status hotstart_key_add_text(hotstart_key* key, const char* field, const char* text) {
  return capi::add(key, field, [&] { return capi::required(text, "text"); });
}

hotstart_status hotstart_key_add_text_n(hotstart_key* key, const char* field, const char* text,
                                        size_t size) {
  return capi::add(key, field, [&] { return capi::view_of(text, size, "text"); });
}

hotstart_status hotstart_key_add_bytes(hotstart_key* key, const char* field, const void* data,
                                       size_t size) {
  return capi::add(key, field, [&] {
    const std::string_view bytes = capi::view_of(data, size, "data");
    return std::as_bytes(std::span(bytes));
  });
}

hotstart_status hotstart_key_add_file(hotstart_key* key, const char* field, const char* path) {
  return capi::add(key, field, [&] { return hotstart::File(capi::required(path, "path")); });
}

hotstart_status hotstart_key_add_host(hotstart_key* key, const char* field) {
  return capi::add(key, field, hotstart::host);
}

hotstart_status hotstart_key_begin_list(hotstart_key* key, const char* field) {
  return capi::begin(key, field, false);
}

hotstart_status hotstart_key_begin_map(hotstart_key* key, const char* field) {
  return capi::begin(key, field, true);
}

hotstart_status hotstart_key_end(hotstart_key* key) {
  return capi::build(key, "key", [&] { capi::end(*key); });
}

hotstart_status hotstart_key_hex(const hotstart_key* key, char hex[65]) {
  return capi::guard([&] {
    *capi::required(hex, "hex") = '\0';
    const std::string digits = capi::required(key, "key")->finished().hex();
    std::memcpy(hex, digits.c_str(), digits.size() + 1);
  });
}
