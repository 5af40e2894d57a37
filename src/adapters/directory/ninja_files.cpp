#include "adapters/directory/ninja_files.hpp"

#include <sstream>
#include <vector>

#include "base/encoding/text.hpp"
#include "base/encoding/wire.hpp"

namespace hotstart::directory {

bool is_self_contained(const std::string& plan) {
  int loose_depfiles = 0;
  for (const std::string& line : pieces_of(plan, '\n')) {
    std::string word;
    std::istringstream(line.substr(0, line.find('='))) >> word;
    if (word == "include" || word == "subninja" || word == "dyndep" || word == "builddir") {
      return false;
    }
    if (word == "depfile") ++loose_depfiles;
    if (word == "deps") --loose_depfiles;
  }
  return loose_depfiles <= 0;
}

// log = version (start TAB end TAB mtime TAB output TAB hash)*, a line each
//
// `mtime` is the output's own or, in newer releases, the command's start.
std::map<std::string, os::Duration> logged_outputs(const std::string& log) {
  constexpr std::chrono::milliseconds kClockTick{10};
  // Far beyond any real ones, and small enough to be added.
  constexpr std::int64_t kLatestEnd = std::int64_t{1} << 40;
  constexpr std::int64_t kLatestTime = std::int64_t{1} << 62;
  std::map<std::string, os::Duration> outputs;
  for (const std::string& line : pieces_of(log, '\n')) {
    if (line.starts_with('#')) continue;
    const std::vector<std::string> fields = pieces_of(line, '\t');
    const auto number = [&](std::size_t field, std::int64_t most) {
      const auto value =
          fields.size() > 3 ? parse_number<std::int64_t>(fields[field]) : std::nullopt;
      if (!value || *value < 0 || *value > most) throw wire::Malformed("ninja's log is damaged");
      return *value;
    };
    const std::chrono::milliseconds length(number(1, kLatestEnd) - number(0, kLatestEnd));
    const os::Duration end = os::Duration(number(2, kLatestTime)) + length + kClockTick;
    outputs[fields[3]] = end;
  }
  return outputs;
}

// deps = magic version (size (path zero* check | list))*, where a list's size has its top bit set
std::set<std::string> discovered_paths(const std::string& deps) {
  constexpr std::string_view kStart("# ninjadeps\n\4\0\0\0", 16);
  constexpr std::uint32_t kIsList = 1U << 31;
  std::set<std::string> paths;
  wire::Reader reader(deps);
  if (!reader.done() && reader.bytes(kStart.size()) != kStart) {
    throw wire::Malformed("the deps log is of an unknown version");
  }
  while (!reader.done()) {
    const auto size = reader.plain<std::uint32_t>();
    const std::string_view record = reader.bytes(size & ~kIsList);
    if ((size & kIsList) != 0) continue;
    const std::string_view padded = record.substr(0, record.size() - sizeof size);
    paths.emplace(padded.substr(0, padded.find('\0')));
  }
  return paths;
}

}  // namespace hotstart::directory
