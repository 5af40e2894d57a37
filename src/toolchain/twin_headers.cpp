#include "toolchain/twin_headers.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "base/os/file.hpp"
#include "toolchain/directives.hpp"
#include "toolchain/inputs.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

bool is_read_once(std::string_view text) {
  return std::ranges::any_of(directives_in(text), [](const Tokens& tokens) {
    return tokens.size() > 1 && tokens[0].text == "pragma" && tokens[1].text == "once";
  });
}

/// A header that only forwards to another gives the same when it is read twice.
bool has_code(const std::string& text) {
  return std::ranges::any_of(split(text, "\r\n"), [](const std::string& line) {
    const std::size_t start = line.find_first_not_of(" \t");
    return start != std::string::npos && !starts_with_any(line.substr(start), {"#", "//"});
  });
}

}  // namespace

void check_twin_headers(const Words& sources) {
  // By their size, and then by which file they are.
  std::map<std::uint64_t, std::map<std::pair<std::uint64_t, std::uint64_t>, std::string>> files;
  for (const std::string& path : sources) {
    if (const auto file = peek(path)) files[file->size][{file->device, file->inode}] = path;
  }
  for (const auto& [size, alike] : files) {
    if (alike.size() < 2) continue;
    std::map<std::string, std::string> by_content;
    for (const auto& [identity, path] : alike) {
      const auto [first, is_new] = by_content.emplace(os::read_file(path).value_or(""), path);
      if (!is_new && is_read_once(first->first) && has_code(first->first)) {
        throw Uncacheable("by #pragma once, the times of " + first->second + " and " + path +
                          " decide whether they are one header");
      }
    }
  }
}

}  // namespace hotstart::toolchain
