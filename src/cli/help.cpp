#include "cli/help.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/encoding/text.hpp"
#include "cli/terminal.hpp"
#include "core/settings/nearest.hpp"

namespace hotstart::cli {
namespace {

using Terms = std::vector<std::pair<std::string, std::string>>;

constexpr std::string_view kFirstSteps =
    "# Cache what a training script compiles\n"
    "hotstart run -- python train.py\n"
    "# See what that saved\n"
    "hotstart stats\n"
    "# Learn more of one command\n"
    "hotstart run --help\n";

/// What other tools call our commands, and what follows a forgotten one.
constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"check", "doctor"},
    {"delete", "rm"},
    {"explain", "why"},
    {"info", "stats"},
    {"list", "ls"},
    {"prune", "gc"},
    {"purge", "clear"},
    {"python", "run"},
    {"python3", "run"},
    {"remove", "rm"},
    {"settings", "config"},
    {"version", "--version"},
});

std::string help_section(std::string_view title, const std::string& lines) {
  return lines.empty() ? "" : "\n" + Palette()(Palette::Style::bold, title) + "\n" + lines;
}

std::string term_lines(const Terms& terms) {
  std::size_t width = 0;
  for (const auto& [term, meaning] : terms) width = std::max(width, term.size());
  std::string lines;
  for (const auto& [term, meaning] : terms) {
    lines += fmt::format("  {:{}}  {}\n", term, width, meaning);
  }
  return lines;
}

std::string example_lines(std::string_view examples) {
  const Palette paint;
  std::string lines;
  for (const std::string& line : pieces_of(examples, '\n')) {
    lines += fmt::format("  {}\n", line.starts_with('#') ? paint(Palette::Style::dim, line) : line);
  }
  return lines;
}

std::string did_you_mean(std::optional<std::string_view> guess) {
  return guess ? fmt::format(" (did you mean {}?)", *guess) : "";
}

std::string_view without_dashes(std::string_view option) {
  return option.substr(std::min(option.find_first_not_of('-'), option.size()));
}

}  // namespace

std::string help_of(std::span<const Command> commands) {
  Terms terms;
  for (const Command& command : commands) terms.emplace_back(command.name, command.summary);
  return "The compile-once cache for JIT and ML compilers.\n" +
         help_section("Usage:", "  hotstart COMMAND [OPTION]...\n  hotstart --version\n") +
         help_section("Commands:", term_lines(terms)) +
         help_section("Examples:", example_lines(kFirstSteps));
}

std::string help_of(const Command& command) {
  std::string usage = "  hotstart " + command.name + " [OPTION]...";
  Terms operands;
  Terms options;
  for (const Parameter& parameter : command.parameters) {
    if (parameter.is_operand()) {
      usage += ' ' + parameter.name + (parameter.repeats() ? "..." : "");
      operands.emplace_back(parameter.placeholder(), parameter.help);
    } else if (parameter.is_flag()) {
      options.emplace_back(parameter.name, parameter.help);
    } else {
      options.emplace_back(parameter.name + ' ' + parameter.value_name,
                           parameter.help + (parameter.repeats() ? ". May be repeated" : ""));
    }
  }
  options.emplace_back("-h,--help", "Print this help");
  if (command.wrapped != nullptr) usage += " [--] COMMAND...";
  return command.summary + ".\n" + help_section("Usage:", usage + '\n') +
         help_section("Operands:", term_lines(operands)) +
         help_section("Options:", term_lines(options)) +
         help_section("Examples:", example_lines(command.examples));
}

std::string unknown_command(std::string_view word, std::span<const Command> commands) {
  std::vector<std::string_view> names;
  for (const Command& command : commands) names.emplace_back(command.name);
  const auto* const synonym =
      std::ranges::find_if(kSynonyms, [&](const auto& pair) { return pair.first == word; });
  const auto guess =
      synonym != kSynonyms.end() ? synonym->second : settings::likely_meant(word, names);
  return fmt::format("there is no command '{}'{}", word, did_you_mean(guess));
}

std::string unknown_option(std::span<const std::string> words, const Command* command) {
  std::vector<std::string> known{"--help", "-h"};
  if (command == nullptr) {
    known.emplace_back("--version");
  } else {
    for (const Parameter& parameter : command->parameters) {
      if (parameter.is_operand()) continue;
      for (const std::string& spelling : parameter.spellings()) known.push_back(spelling);
    }
  }
  // The dashes that all have in common would make any two look alike.
  std::vector<std::string_view> bare(known.size());
  std::ranges::transform(known, bare.begin(), without_dashes);
  for (const std::string_view word : words) {
    if (word == "--") break;
    const std::string_view name = word.substr(0, word.find('='));
    if (name.size() < 2 || name[0] != '-' || std::ranges::count(known, name) != 0) continue;
    auto guess = settings::likely_meant(without_dashes(name), bare);
    if (guess) guess = known[std::ranges::find(bare, *guess) - bare.begin()];
    return fmt::format("there is no option '{}'{}", name, did_you_mean(guess));
  }
  return {};
}

}  // namespace hotstart::cli
