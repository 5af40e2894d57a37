#include "capi/handles.hpp"

namespace capi = hotstart::capi;

hotstart_status hotstart_files_new(hotstart_files** files) {
  return capi::guard([&] {
    hotstart_files*& result = capi::cleared(files, "files");
    result = new hotstart_files();
  });
}

void hotstart_files_free(hotstart_files* files) {
  if (files != nullptr && files->turn == nullptr) delete files;
}

hotstart_status hotstart_files_add_bytes(hotstart_files* files, const char* name, const void* data,
                                         size_t size) {
  return capi::build(files, "files", [&] {
    files->files.add(capi::required(name, "name"), std::string(capi::view_of(data, size, "data")));
  });
}

hotstart_status hotstart_files_add_file(hotstart_files* files, const char* name, const char* path) {
  return capi::build(files, "files", [&] {
    files->files.add(capi::required(name, "name"), hotstart::File(capi::required(path, "path")));
  });
}

hotstart_status hotstart_files_depends_on(hotstart_files* files, const char* path) {
  return capi::build(files, "files",
                     [&] { files->files.depends_on(capi::required(path, "path")); });
}

hotstart_status hotstart_files_depends_on_absence(hotstart_files* files, const char* path) {
  return capi::build(files, "files",
                     [&] { files->files.depends_on_absence(capi::required(path, "path")); });
}

hotstart_status hotstart_files_depends_on_listing(hotstart_files* files, const char* path) {
  return capi::build(files, "files",
                     [&] { files->files.depends_on_listing(capi::required(path, "path")); });
}

hotstart_status hotstart_files_depends_on_status(hotstart_files* files, const char* path) {
  return capi::build(files, "files",
                     [&] { files->files.depends_on_status(capi::required(path, "path")); });
}

hotstart_status hotstart_files_depends_on_variable(hotstart_files* files, const char* name) {
  return capi::build(files, "files",
                     [&] { files->files.depends_on_variable(capi::required(name, "name")); });
}

hotstart_status hotstart_files_depends_on_value(hotstart_files* files, const char* name,
                                                const char* value) {
  return capi::build(files, "files", [&] {
    files->files.depends_on_value(capi::required(name, "name"), capi::required(value, "value"));
  });
}

hotstart_status hotstart_files_depends_on_check(hotstart_files* files, const char* name,
                                                const char* text) {
  return capi::build(files, "files", [&] {
    files->files.depends_on_check(capi::required(name, "name"), capi::required(text, "text"));
  });
}

hotstart_status hotstart_files_compare_with(hotstart_files* files, hotstart_compare_fn same,
                                            void* context) {
  return capi::build(files, "files", [&] {
    capi::required(same, "same");
    files->files.compare_with([same, context](auto name, auto stored, auto fresh) {
      return same(context, std::string(name).c_str(), stored.data(), stored.size(), fresh.data(),
                  fresh.size()) != 0;
    });
  });
}

hotstart_status hotstart_files_scratch(hotstart_files* files, const char** path) {
  return capi::guard([&] {
    const char*& result = capi::cleared(path, "path");
    if (capi::required(files, "files")->turn == nullptr) {
      throw hotstart::UsageError("only the files of a compile or a claim have a scratch directory");
    }
    result = files->turn->scratch().c_str();
  });
}

hotstart_status hotstart_files_fail(hotstart_files* files, const char* log) {
  return capi::build(files, "files",
                     [&] { throw capi::CallbackError(capi::required(log, "log")); });
}
