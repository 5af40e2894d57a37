#include "remote/net_module.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <system_error>

#include "base/os/clock.hpp"
#include "base/os/file.hpp"
#include "core/entry/interruption.hpp"
#include "hotstart/detail/mutex.hpp"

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
      module->check_interruptions_with(Interruption::check);
      return module;
    }
  }
  throw Fault(Fault::Kind::refused,
              fmt::format("the network module {} is not installed beside Hotstart in {}",
                          kModuleName, directory.native()));
}

// A fork during the load would leave its child a half-linked copy, which `dlopen` would hand out as
// whole. So a fork waits for the load, but not for ever as it would for a Mutex: the load may be
// waiting for the fork. It registers fork handlers, which blocks before glibc 2.36, and it needs
// the loader's lock, which a library's constructor holds if that is who forks.
constexpr os::Duration kForkPatience = std::chrono::seconds(2);

constinit std::atomic<int> module_loaders{0};
constinit std::atomic<bool> module_is_half_loaded{false};

void await_module_loaders() {
  if (module_loaders == 0) return;
  const os::Duration start = os::monotonic_now();
  while (module_loaders > 0 && os::monotonic_now() - start < kForkPatience) {
    os::sleep_for(std::chrono::milliseconds(1));
  }
}

// Registered ahead of the gate in os/fork.cpp, and so run once that is closed.
__attribute__((constructor(199))) void watch_forks_during_load() {
  pthread_atfork(await_module_loaders, nullptr, [] {
    if (module_loaders.exchange(0) > 0) module_is_half_loaded = true;
  });
}

}  // namespace

// Threads that race here get the same module.
const NetModule& NetModule::get() {
  static constinit std::atomic<const NetModule*> loaded{nullptr};
  if (const NetModule* const module = loaded.load()) return *module;
  if (module_is_half_loaded) {
    throw Fault(Fault::Kind::refused,
                "this process was forked while the network module was being loaded");
  }
  detail::Mutex no_fork;
  std::unique_lock between_forks(no_fork);
  ++module_loaders;
  between_forks.unlock();
  const NetModule* module = nullptr;
  try {
    module = load_module();
  } catch (...) {
    --module_loaders;
    throw;
  }
  --module_loaders;
  // A fork that has waited began before the module had handlers, so it must find the module unused.
  between_forks.lock();
  loaded.store(module);
  return *module;
}

}  // namespace hotstart::remote
