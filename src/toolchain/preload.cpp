#include "toolchain/preload.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "base/os/process.hpp"
#include "core/settings/config.hpp"
#include "toolchain/use_log.hpp"

namespace hotstart::toolchain {
namespace {

/// The loader has no way to escape these.
constexpr std::string_view kPreloadSeparators = " :";

/// Otherwise the loader would complain in every process of the job.
bool can_be_loaded(const std::string& library) {
  void* const handle = ::dlopen(library.c_str(), RTLD_NOW);
  return handle != nullptr && ::dlclose(handle) == 0;
}

}  // namespace

Words preload_variables(const std::string& program, bool watches) {
  const char* const build = watches || os::variable(kUseLogsVariable) ? "/watching" : "";
  std::error_code gone;
  const std::filesystem::path real = std::filesystem::canonical(program, gone);
  // In a wheel; in a build tree or an installation.
  for (const char* place : {"preload", "../lib/hotstart/preload"}) {
    const std::string directory = (real.parent_path() / place).lexically_normal();
    const std::string library = directory + build + std::string(kPreloadTail);
    if (gone || directory.find_first_of(" :$") != std::string::npos || !can_be_loaded(library)) {
      continue;
    }
    // Last, since some of the user's must be first.
    const std::string users = users_preload().value_or("");
    return {"LD_PRELOAD=" + (users.empty() ? library : users + ':' + library),
            std::string(kProgramVariable) + '=' + real.string()};
  }
  return {};
}

std::optional<std::string> users_preload() {
  std::optional<std::string> list = os::variable("LD_PRELOAD");
  if (!list) return std::nullopt;
  for (std::size_t tail = 0; (tail = list->find(kPreloadTail)) != std::string::npos;) {
    const std::size_t separator = list->find_last_of(kPreloadSeparators, tail);
    const std::size_t start = separator == std::string::npos ? 0 : separator;
    list->erase(start, tail + kPreloadTail.size() - start);
  }
  // The library empties the variable where it leaves, and an empty one preloads nothing.
  return list->empty() ? std::nullopt : list;
}

Words without_preload() {
  const std::string users = users_preload().value_or("");
  if (users == os::variable("LD_PRELOAD").value_or("")) return {};
  return {"LD_PRELOAD=" + users};
}

bool is_switched_on(const settings::Config& config, std::string_view compiler) {
  const auto off = std::ranges::find(config.rows, "adapters_off", &settings::Config::Row::name);
  return !config.disable &&
         std::ranges::none_of(split(off->value, " ,\t"), [&](const std::string& name) {
           return name == "compilers" || name == compiler;
         });
}

}  // namespace hotstart::toolchain
