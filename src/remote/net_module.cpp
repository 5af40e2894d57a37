#include "remote/net_module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <atomic>
#include <filesystem>
#include <system_error>

#include "os/file.hpp"
#include "os/fork.hpp"

namespace hotstart::remote {
namespace {

constexpr std::string_view kModuleName = "libhotstart-net-" HOTSTART_VERSION ".so";

/// The directory of the library, Python module or program that holds this code.
std::filesystem::path own_directory() {
  Dl_info ignored;
  void* found = nullptr;
  ::dladdr1(kModuleName.data(), &ignored, &found, RTLD_DL_LINKMAP);
  const auto* const object = static_cast<const link_map*>(found);
  const bool is_library = object != nullptr && object->l_name[0] != '\0';
  std::error_code error;
  return std::filesystem::canonical(is_library ? object->l_name : "/proc/self/exe", error)
      .parent_path();
}

const NetModule* load_module() {
  const std::filesystem::path directory = own_directory();
  // Beside the library; in a wheel; seen from the installed command.
  for (const char* const place : {".", "_bin", HOTSTART_LIBDIR_FROM_BINDIR}) {
    const std::filesystem::path path = directory / place / kModuleName;
    if (directory.empty() || !os::status(path)) continue;
    void* const handle = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (handle == nullptr) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
      throw Fault(Fault::Kind::refused, fmt::format("cannot load {}", ::dlerror()));
    }
    const auto enter =
        reinterpret_cast<decltype(&hotstart_net_module)>(::dlsym(handle, "hotstart_net_module"));
    if (const NetModule* const module = enter != nullptr ? enter(HOTSTART_VERSION) : nullptr) {
      return module;
    }
  }
  throw Fault(Fault::Kind::refused,
              fmt::format("the network module {} is not installed beside Hotstart in {}",
                          kModuleName, directory.native()));
}

}  // namespace

// No lock: the module registers fork handlers as it loads, which before glibc 2.36 waits for a fork
// that would be waiting for the lock. Threads that race here get the same module. A fork in between
// leaves its child a half-linked copy, which `dlopen` would hand out as whole.
const NetModule& NetModule::get() {
  static constinit std::atomic<const NetModule*> loaded{nullptr};
  static constinit std::atomic<int> loaders{0};
  static constinit std::atomic<std::uint64_t> generation_of_loaders{0};
  if (const NetModule* const module = loaded.load()) return *module;
  if (loaders > 0 && generation_of_loaders != os::fork_generation()) {
    throw Fault(Fault::Kind::refused,
                "this process was forked while the network module was being loaded");
  }
  generation_of_loaders = os::fork_generation();
  ++loaders;
  try {
    loaded.store(load_module());
  } catch (...) {
    --loaders;
    throw;
  }
  --loaders;
  return *loaded.load();
}

}  // namespace hotstart::remote
