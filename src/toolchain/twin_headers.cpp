#include "toolchain/twin_headers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "base/encoding/wire.hpp"
#include "base/os/file.hpp"
#include "toolchain/directives.hpp"
#include "toolchain/inputs.hpp"

namespace hotstart::toolchain {
namespace {

constexpr const char* kTwins = "twins";
constexpr const char* kChecked = "checked";

bool has_directive(std::string_view text, std::string_view keyword, std::string_view word = {}) {
  return has_word(text, word.empty() ? keyword : word) &&
         std::ranges::any_of(directives_in(text), [&](const Tokens& tokens) {
           return tokens.size() > 1 && tokens[0].text == keyword &&
                  (word.empty() || tokens[1].text == word);
         });
}

bool is_read_once(std::string_view text) {
  return has_directive(text, "pragma", "once") ||
         (has_word(text, "_Pragma") && has_word(text, "once"));
}

/// For each, the first that is dated to the same second, and the first that is the same file.
std::string likeness_of(const Words& twins) {
  std::map<std::chrono::seconds, std::size_t> times;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> files;
  std::string text;
  for (std::size_t i = 0; i < twins.size(); ++i) {
    const os::Status file = os::fresh_status(twins[i]).value();
    text += fmt::format("{},{} ",
                        times.emplace(floor<std::chrono::seconds>(file.modified), i).first->second,
                        files.emplace(std::pair(file.device, file.inode), i).first->second);
  }
  return text;
}

bool are_alike_as_stored(std::string_view stored, const Roots& roots) {
  for (wire::Reader reader(stored); !reader.done();) {
    Words twins;
    for (auto count = reader.number(); count > 0; --count)
      twins.push_back(roots.concrete(reader.string()));
    if (likeness_of(twins) != reader.string()) return false;
  }
  return true;
}

}  // namespace

std::vector<Words> twins_among(const Words& sources) {
  const auto text_of = [](const std::string& path) { return os::read_file(path).value_or(""); };
  std::map<std::uint64_t, Words> by_size;
  for (const std::string& path : sources)
    by_size[peek(path).value_or(os::Status{}).size].push_back(path);
  std::optional<bool> imports;  // `#import` reads any header once.
  std::vector<Words> sets;
  for (const auto& [size, alike] : by_size) {
    if (alike.size() < 2 || size == 0) continue;
    std::map<std::string, Words> by_content;
    for (const auto& path : alike) by_content[text_of(path)].push_back(path);
    for (auto& [content, paths] : by_content) {
      if (paths.size() < 2) continue;
      if (!imports) {
        imports = std::ranges::any_of(
            sources, [&](const auto& path) { return has_directive(text_of(path), "import"); });
      }
      if (*imports || is_read_once(content)) sets.push_back(std::move(paths));
    }
  }
  return sets;
}

void record_twin_headers(const Words& sources, Roots& roots, Files& files) {
  std::string stored;
  std::string likenesses;
  for (const Words& twins : twins_among(sources)) {
    wire::put_number(stored, twins.size());
    for (const std::string& path : twins) wire::put_string(stored, roots.abstract_output(path));
    const std::string likeness = likeness_of(twins);
    wire::put_string(stored, likeness);
    likenesses += likeness;
  }
  if (stored.empty()) return;
  files.add(kTwins, stored).depends_on_check("the times of twin headers", likenesses);
  // So that a release which lacks the check misses.
  files.depends_on_value(kTwins, kChecked);
}

Options with_twin_check(Options options, const Roots& roots) {
  options.values[kTwins] = kChecked;
  options.check = [&roots, callers = std::move(options.check)](const Entry& entry) {
    bool holds = !entry.contains(kTwins);
    if (!holds) os::attempt([&] { holds = are_alike_as_stored(entry.text(kTwins), roots); });
    return holds && (!callers || callers(entry));
  };
  return options;
}

}  // namespace hotstart::toolchain
