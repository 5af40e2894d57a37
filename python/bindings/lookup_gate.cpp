// Keeps a native library from finding files that were compiled under other variables.
//
// Nothing tells of a variable that native code sets, and the library may look for a file in any of
// its calls. So its own calls of `stat` come here, and each compares libc's environment with the
// one that the files belong to.

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hotstart/detail/mutex.hpp"
#include "hotstart/error.hpp"
#include "interpreter.hpp"
#include "module.hpp"
#include "path.hpp"

namespace hotstart::python {
namespace {

class LookupGate {
 public:
  // It outlives the library's threads.
  static LookupGate& instance() {
    static auto* const gate = new LookupGate;
    return *gate;
  }

  // From now on the files in `directory` belong to the variables with those prefixes, as they are.
  void open(std::string directory, std::vector<std::string> prefixes) {
    const std::scoped_lock lock(mutex_);
    directory_ = std::move(directory);
    prefixes_ = std::move(prefixes);
    accepted_ = hash_of_variables();
    has_refused_ = false;
  }

  // It stays shut, since the library goes on to write its own result under that name.
  bool admits(std::string_view path) {
    const std::scoped_lock lock(mutex_);
    if (directory_.empty() || !path.starts_with(directory_)) return true;
    has_refused_ = has_refused_ || hash_of_variables() != accepted_;
    return !has_refused_;
  }

  bool is_outdated() {
    const std::scoped_lock lock(mutex_);
    return has_refused_ || hash_of_variables() != accepted_;
  }

  [[nodiscard]] bool has_refused() const { return has_refused_; }

 private:
  [[nodiscard]] std::size_t hash_of_variables() const {
    std::size_t hash = 0;
    for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
      const std::string_view variable = *each;
      const auto counts = [&](const std::string& prefix) { return variable.starts_with(prefix); };
      if (std::ranges::any_of(prefixes_, counts)) hash += std::hash<std::string_view>{}(variable);
    }
    return hash;
  }

  detail::Mutex mutex_;
  std::string directory_;
  std::vector<std::string> prefixes_;
  std::size_t accepted_ = 0;
  std::atomic<bool> has_refused_ = false;
};

int gated_stat(const char* path, struct stat* status) {
  if (LookupGate::instance().admits(path)) return ::stat(path, status);
  errno = ENOENT;
  return -1;
}

// What `stat` is in a library that was built for a glibc before 2.33.
int gated_xstat(int /*version*/, const char* path, struct stat* status) {
  return gated_stat(path, status);
}

// Rewrites the library's own slots for those functions. Returns whether it has any.
bool divert_imports(const link_map& library, const std::map<std::string_view, void*>& targets) {
  std::map<std::int64_t, std::uintptr_t> dynamic;
  for (const ElfW(Dyn)* each = library.l_ld; each->d_tag != DT_NULL; ++each) {
    dynamic[each->d_tag] = each->d_un.d_ptr;
  }
  const auto* symbols = reinterpret_cast<const ElfW(Sym)*>(dynamic[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(dynamic[DT_STRTAB]);
  const std::span slots(reinterpret_cast<const ElfW(Rela)*>(dynamic[DT_JMPREL]),
                        dynamic[DT_PLTRELSZ] / sizeof(ElfW(Rela)));
  const auto page_size = static_cast<std::uintptr_t>(::getpagesize());
  bool found = false;
  for (const auto& slot : slots) {
    const auto& symbol = symbols[ELF64_R_SYM(slot.r_info)];
    if (symbol.st_shndx != SHN_UNDEF) continue;
    const auto target = targets.find(names + symbol.st_name);
    if (target == targets.end()) continue;
    const std::uintptr_t address = library.l_addr + slot.r_offset;
    auto* const page = reinterpret_cast<void*>(address - (address % page_size));
    if (::mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return false;
    *reinterpret_cast<void**>(address) = target->second;
    found = true;
  }
  return found;
}

// A module that is not native has nothing to divert.
void divert_lookups(nb::handle module_file) {
  const std::string path = to_path(module_file);
  void* const handle = ::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  link_map* library = nullptr;
  if (handle == nullptr || ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&library)) != 0) {
    return;
  }
  if (!divert_imports(*library, {{"stat", reinterpret_cast<void*>(gated_stat)},
                                 {"__xstat", reinterpret_cast<void*>(gated_xstat)}})) {
    throw UsageError(fmt::format("cannot see which files {} looks for", path));
  }
}

// `function`, but a call that finds the gate outdated calls `on_change` first. It has no Python
// frame, which would cost each call, and which Dynamo would trace.
nb::object noticing_changes(const nb::object& function, const nb::object& on_change) {
  return nb::cpp_function([function, on_change](const nb::args& args, const nb::kwargs& kwargs) {
    if (LookupGate::instance().is_outdated()) {
      checked([&] { return PyObject_CallNoArgs(on_change.ptr()); });
    }
    return checked([&] { return PyObject_Call(function.ptr(), args.ptr(), kwargs.ptr()); });
  });
}

}  // namespace

void bind_lookup_gate(nb::module_& module) {
  nb::class_<LookupGate>(module, "LookupGate")
      .def_static("divert", divert_lookups)
      .def_static("open",
                  [](nb::handle directory, std::vector<std::string> prefixes) {
                    LookupGate::instance().open(to_path(directory), std::move(prefixes));
                  })
      .def_static("has_refused", [] { return LookupGate::instance().has_refused(); })
      .def_static("noticing_changes", noticing_changes);
}

}  // namespace hotstart::python
