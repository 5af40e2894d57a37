#include <mutex>

#include "capi/handles.hpp"

namespace capi = hotstart::capi;

void hotstart_entry_free(hotstart_entry* entry) { delete entry; }

hotstart_status hotstart_entry_bytes(const hotstart_entry* entry, const char* name,
                                     const void** data, size_t* size) {
  return capi::guard([&] {
    capi::cleared(data, "data");
    *capi::required(size, "size") = 0;
    const auto bytes = capi::required(entry, "entry")->entry[capi::required(name, "name")];
    *data = bytes.data();
    *size = bytes.size();
  });
}

hotstart_status hotstart_entry_path(const hotstart_entry* entry, const char* name,
                                    const char** path) {
  return capi::guard([&] {
    const char*& result = capi::cleared(path, "path");
    const auto file = capi::required(entry, "entry")->entry.path(capi::required(name, "name"));
    const std::lock_guard lock(entry->mutex);
    result = entry->texts.insert(file.native()).first->c_str();
  });
}

hotstart_status hotstart_entry_names(const hotstart_entry* entry, const char* const** names) {
  return capi::guard([&] {
    const char* const*& result = capi::cleared(names, "names");
    const std::lock_guard lock(capi::required(entry, "entry")->mutex);
    if (entry->names.empty()) {
      std::vector<const char*> list;
      for (const std::string_view name : entry->entry.names()) {
        list.push_back(entry->texts.emplace(name).first->c_str());
      }
      list.push_back(nullptr);
      entry->names = std::move(list);
    }
    result = entry->names.data();
  });
}
