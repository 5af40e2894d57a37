#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cli/command.hpp"

namespace hotstart::cli {

/// What a command has to tell, described once for both people and programs.
struct Report {
  struct Size {
    std::uint64_t bytes;
  };
  using Seconds = std::chrono::duration<double>;
  /// An age to people, and seconds since 1970 in JSON.
  struct Moment {
    Seconds since_1970;
  };
  /// A percentage to people, and a number from 0 to 1 in JSON.
  struct Share {
    double fraction;
  };
  /// People see only its start.
  struct Abbreviated {
    std::string text;
    std::size_t shown;
  };
  /// Text may hold any bytes.
  using Datum = std::variant<std::monostate, bool, std::uint64_t, std::string, Size, Seconds,
                             Moment, Share, Abbreviated>;

  struct Name {
    std::string_view json;
    std::string_view label;
  };
  struct Fact {
    Name name;
    Datum datum;
  };
  /// In JSON, an array of objects.
  struct Table {
    std::string_view json;
    std::vector<Name> columns;
    std::vector<std::vector<Datum>> rows{};
  };

  std::vector<Fact> facts{};
  std::vector<Table> tables{};
  std::string remark{};  ///< Printed on stderr, after the rest.
  bool failed = false;   ///< Makes the exit status kFailure.
};

inline Report::Datum text_or_none(const std::string& text) {
  return text.empty() ? Report::Datum() : text;
}

/// Aligned lines that are safe for a terminal. A table without rows is left out.
std::string as_text(const Report& report, Report::Seconds now);

/// One object, in ASCII. Bytes that are not UTF-8 become U+FFFD.
std::string as_json(const Report& report);

/// A command that prints what `make` returns, and that also takes `--json`.
Command reporting_command(std::string name, std::string summary, std::vector<Parameter> parameters,
                          std::function<Report()> make, std::string_view examples);

}  // namespace hotstart::cli
