#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace hotstart::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kWrongUse = 2;

/// A flag (`bool`), an option or an operand. A name with dashes is an option's: `--input`.
/// Any other is an operand's, which must be given: `KEY`. A vector takes any number of values.
struct Parameter {
  std::string name;
  std::string help;
  std::variant<bool*, std::string*, std::vector<std::string>*> target;
  std::string value_name{};  ///< What the help calls an option's value: `FILE`.
};

/// A subcommand as plain data, which keeps the parser's header out of the commands' files.
/// The pointers lead into an options struct that `run` owns.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters{};
  /// If set, the command needs `-- COMMAND...`, and these are the words after the dashes, verbatim.
  std::vector<std::string>* wrapped = nullptr;
  /// Returns the exit status. An exception is printed: UsageError is kWrongUse, any other kFailure.
  std::function<int()> run;
};

}  // namespace hotstart::cli
