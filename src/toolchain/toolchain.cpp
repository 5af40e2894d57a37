#include "toolchain/toolchain.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/os/process.hpp"
#include "toolchain/preload.hpp"

namespace hotstart::toolchain {
namespace {

constexpr std::array kPathVariables{"COMPILER_PATH",
                                    "CPATH",
                                    "CPLUS_INCLUDE_PATH",
                                    "C_INCLUDE_PATH",
                                    "GCC_EXEC_PREFIX",
                                    "LD_LIBRARY_PATH",
                                    "LD_PRELOAD",
                                    "LIBRARY_PATH",
                                    "NVCC_CCBIN",
                                    "OBJC_INCLUDE_PATH",
                                    "OBJCPLUS_INCLUDE_PATH",
                                    "SDKROOT",
                                    "ROCM_PATH",
                                    "HIP_PATH",
                                    "HIP_CLANG_PATH",
                                    "HIP_DEVICE_LIB_PATH",
                                    "DEVICE_LIB_PATH"};
constexpr std::array kOptionVariables{"CCC_OVERRIDE_OPTIONS",
                                      "CLANG_NO_DEFAULT_CONFIG",
                                      "GNUTARGET",
                                      "LDEMULATION",
                                      "LD_RUN_PATH",
                                      "NIX_CFLAGS_COMPILE",
                                      "NIX_LDFLAGS",
                                      "NVCC_APPEND_FLAGS",
                                      "NVCC_PREPEND_FLAGS",
                                      "SOURCE_DATE_EPOCH",
                                      "GCC_COMPARE_DEBUG",
                                      "GCC_COLORS",
                                      "GCC_URLS",
                                      "GCC_EXTRA_DIAGNOSTIC_OUTPUT",
                                      "CXX_MODULE_MAPPER",
                                      "HIP_PLATFORM",
                                      "HIP_COMPILER",
                                      "HIP_RUNTIME",
                                      "HIPCC_VERBOSE",
                                      "HCC_AMDGPU_TARGET",
                                      "HIPCC_COMPILE_FLAGS_APPEND",
                                      "HIPCC_LINK_FLAGS_APPEND"};
// What nvcc.profile appends to.
constexpr std::array kNvccVariables{"CUDAFE_FLAGS", "INCLUDES", "LIBRARIES", "PTXAS_FLAGS",
                                    "SYSTEM_INCLUDES"};

std::string resolve(const std::string& path) {
  std::error_code gone;
  return std::filesystem::canonical(path, gone);
}

/// The compilers that a shell's command, a wrapper's arguments or a script appear to run.
Words compilers_named_in(const Words& texts) {
  Words names;
  for (const std::string& text : texts) {
    for (std::string& path : possible_paths(text)) {
      const std::string_view name = file_name(path);
      if (name == "ptxas" || driver_named(name) != Driver::unknown)
        names.push_back(std::move(path));
    }
  }
  return names;
}

/// The programs that a driver looks for on PATH.
Words helpers_of(Driver driver, const Words& arguments) {
  Words names{"as", "ld"};
  if (driver == Driver::nvcc) {
    names.insert(names.end(), {"gcc", "g++"});
    append(names, option_values(arguments, {"-ccbin", "--compiler-bindir"}));
    if (auto name = os::variable("NVCC_CCBIN")) names.push_back(std::move(*name));
  }
  for (const std::string& name : option_values(arguments, {"-fuse-ld"})) {
    names.push_back("ld." + name);
  }
  return names;
}

/// An empty item of a list of directories is the working directory, so all of them count.
Value portable_list(std::string_view list, Roots& roots) {
  std::vector<Value> items;
  for (std::size_t end = 0; end != std::string_view::npos; list.remove_prefix(end + 1)) {
    end = list.find(':');
    items.push_back(roots.portable(std::string(list.substr(0, end))));
  }
  return Value::list(items);
}

}  // namespace

bool is_launcher(std::string_view path) {
  return is_one_of(file_name(path), {"ccache", "sccache", "distcc", "icecc"});
}

std::string cpu_model(const std::string& path) {
  std::string model;
  std::ifstream info(path);
  for (std::string line; std::getline(info, line) && !line.empty();) {
    if (starts_with_any(line, {"vendor_id", "cpu family", "model\t", "cpu\t", "CPU implementer",
                               "CPU part", "cache size"})) {
      model += line + ';';
    }
  }
  return model;
}

std::optional<Toolchain> Toolchain::find(Words command) {
  if (command.size() > 1 && is_launcher(command[0]) && !command[1].starts_with('-')) {
    command.erase(command.begin());
  }
  const std::string directories = os::search_path();
  std::optional<std::string> path = os::find_program(command.at(0), directories);
  std::string real = path ? resolve(*path) : "";
  if (is_launcher(real) && !is_launcher(command[0])) {
    path = os::find_program(std::string(file_name(command[0])), directories,
                            [](const std::string& other) { return !is_launcher(resolve(other)); });
    real = path ? resolve(*path) : "";
  }
  if (!path || real.empty()) return std::nullopt;

  command[0] = std::move(*path);
  Toolchain toolchain{.command = std::move(command), .prefix = directory_of(real), .script = {}};
  if (file_name(toolchain.prefix) == "bin") toolchain.prefix = directory_of(toolchain.prefix);
  os::attempt([&] {
    if (os::read_file(real, 2) == "#!") toolchain.script = os::read_file(real);
  });
  if (toolchain.script) return toolchain;
  toolchain.driver = driver_named(file_name(real));
  toolchain.is_compiler = is_compiler_named(file_name(real));
  return toolchain;
}

Words Toolchain::helpers(const Words& arguments) const {
  return is_compiler ? helpers_of(driver, arguments) : compilers_named_in(arguments);
}

std::vector<Key::Field> Toolchain::fields(const Words& arguments, Roots& roots) const {
  std::vector<Key::Field> fields{{"program", File(command[0])},
                                 {"program name", file_name(command[0])},
                                 {"program prefix", roots.portable(prefix)}};
  Words options = arguments;
  if (script) {
    roots.literal(*script);
    options.push_back(*script);
  }
  const Words names = helpers(options);
  for (const std::string& name : std::set(names.begin(), names.end())) {
    if (const auto helper = find({name})) {
      fields.push_back({"runs " + roots.abstract_argument(name), File(helper->command[0])});
    }
  }

  const auto add_options = [&](const char* name) {
    const auto value = os::variable(name);
    if (!value) return;
    fields.push_back({std::string("$") + name, roots.literal(*value)});
    options.push_back(*value);
  };
  std::ranges::for_each(kOptionVariables, add_options);
  if (driver == Driver::nvcc) std::ranges::for_each(kNvccVariables, add_options);
  for (const char* name : kPathVariables) {
    const bool is_preload = std::string_view(name) == "LD_PRELOAD";
    if (const auto value = is_preload ? users_preload() : os::variable(name)) {
      fields.push_back({std::string("$") + name, portable_list(*value, roots)});
    }
  }

  // No tracer sees a program ask the CPU what it is.
  if (!is_compiler || std::ranges::any_of(options, [](const std::string& text) {
        return text.find("=native") != std::string::npos;
      })) {
    fields.push_back({"native cpu", Value::list({host(), cpu_model()})});
  }
  return fields;
}

}  // namespace hotstart::toolchain
