#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hotstart/key.hpp"
#include "toolchain/driver.hpp"
#include "toolchain/roots.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// Whether it is ccache or one of its kin.
bool is_launcher(std::string_view path);

/// What `-march=native` goes by besides the features in `host()`.
std::string cpu_model(const std::string& path = "/proc/cpuinfo");

/// What can be known of a compiler without running anything, which is all that a hit may do.
struct Toolchain {
  /// The program's path, with links unresolved because drivers go by their name, and its arguments.
  Words command;
  /// The directory that it is installed below.
  std::string prefix;
  /// The text of the program, if it is a script.
  std::optional<std::string> script;
  /// A script is never taken for a driver, whatever its name.
  Driver driver = Driver::unknown;
  /// Whether we know which variables it reads. That is so of each driver, and of a few more.
  bool is_compiler = false;

  /// Finds the program of `command` on PATH. ccache and its kin are passed over for the compiler
  /// that they would run, whether they are named before it or stand in for it by a link.
  static std::optional<Toolchain> find(Words command);

  /// The names of the programs that it is known to take from PATH.
  [[nodiscard]] Words helpers(const Words& arguments) const;

  /// The key's fields for the program, for the programs that it takes from PATH, and for the
  /// environment variables that steer compilers. `arguments` have their response files expanded.
  [[nodiscard]] std::vector<Key::Field> fields(const Words& arguments, Roots& roots) const;
};

}  // namespace hotstart::toolchain
