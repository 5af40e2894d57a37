#include "insight/doctor/python_rows.hpp"

#include <string_view>

#include "base/encoding/readable.hpp"
#include "base/os/process.hpp"

namespace hotstart::doctor {
namespace {

/// For an interpreter that hangs by itself. The modules give each import a shorter limit.
constexpr std::chrono::minutes kPythonPatience{10};

std::vector<PythonRows::Row> parse_rows(std::string_view output) {
  std::vector<PythonRows::Row> rows;
  std::size_t fields = 0;
  for (std::size_t start = output.find('\0'); start != std::string_view::npos;) {
    const std::size_t end = output.find('\0', start + 1);
    if (end == std::string_view::npos) break;
    const std::size_t column = fields++ % PythonRows::Row().size();
    if (column == 0) rows.emplace_back();
    rows.back().at(column) = output.substr(start + 1, end - start - 1);
    start = end;
  }
  return rows;
}

std::string_view last_line_of(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

PythonRows python_rows(const std::string& python, const std::string& module) {
  // -B writes no bytecode, and -P imports nothing from the working directory.
  const os::Outcome outcome =
      os::run({.words = {python, "-B", "-P", "-m", module}, .time_limit = kPythonPatience});
  if (outcome.timed_out) {
    return {{}, "it had not finished after " + readable_duration(kPythonPatience)};
  }
  std::vector<PythonRows::Row> rows = parse_rows(outcome.out);
  if (outcome.status == 0 && !rows.empty()) return {std::move(rows), {}};
  return {{}, std::string(outcome.err.empty() ? "it gave no report" : last_line_of(outcome.err))};
}

}  // namespace hotstart::doctor
