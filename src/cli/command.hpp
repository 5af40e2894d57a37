#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/encoding/text.hpp"

namespace hotstart::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kWrongUse = 2;

/// A flag (`bool`), an option or an operand. A name with dashes is an option's: `--input`.
/// Any other is an operand's: `KEY`, or `[KEY]` if it may be left out. A vector takes any number of
/// values.
struct Parameter {
  std::string name;
  std::string help;
  std::variant<bool*, std::string*, std::vector<std::string>*> target;
  std::string value_name{};  ///< What the help calls an option's value: `FILE`.

  [[nodiscard]] bool is_operand() const { return !name.starts_with('-'); }
  [[nodiscard]] bool is_flag() const { return std::holds_alternative<bool*>(target); }
  [[nodiscard]] bool is_required() const { return is_operand() && !name.starts_with('['); }
  [[nodiscard]] bool repeats() const {
    return std::holds_alternative<std::vector<std::string>*>(target);
  }
  /// Of an option: `-o` and `--output` for `-o,--output`.
  [[nodiscard]] std::vector<std::string> spellings() const { return pieces_of(name, ','); }
  /// What stands for its value, which also tells the shells what to complete.
  [[nodiscard]] std::string placeholder() const {
    if (!is_operand()) return value_name;
    return is_required() ? name : name.substr(1, name.size() - 2);
  }
};

inline Parameter json_flag(bool& json) { return {"--json", "Print one JSON object", &json}; }

/// A subcommand as plain data, which keeps the parser's header out of the commands' files.
/// The pointers lead into an options struct that `run` owns.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters{};
  /// If set, the command needs `[--] COMMAND...` after its options, and these are those words.
  std::vector<std::string>* wrapped = nullptr;
  /// Returns the exit status. An exception is printed: UsageError is kWrongUse, any other kFailure.
  std::function<int()> run;
  /// For the help, as lines of a shell script: a comment, then the command that it describes.
  std::string_view examples{};
};

}  // namespace hotstart::cli
