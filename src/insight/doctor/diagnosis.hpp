#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/settings/config.hpp"

namespace hotstart::doctor {

enum class Level : std::uint8_t {
  ok,
  /// Worth knowing, and may be just what is wanted.
  note,
  /// The cache works, but less well than it could.
  warning,
  /// A part of the cache does not work, or is not safe.
  failure,
};
inline constexpr auto kLevelNames =
    std::to_array<std::string_view>({"ok", "note", "warning", "failure"});

struct Finding {
  Level level = Level::ok;
  /// What was checked. Programs depend on these names.
  std::string_view check;
  std::string text;
  /// Given for every warning and failure.
  std::string fix{};
  /// What was measured, in bytes or seconds.
  std::optional<double> value{};
};

/// The findings about one thing.
struct Section {
  /// `settings`, `directory`, `remote`, `leases`, `frameworks` or `compilers`.
  std::string_view topic;
  std::string subject{};
  std::vector<Finding> findings{};

  void add(Finding finding) { findings.push_back(std::move(finding)); }
};

/// Runs every check, and passes on each section as soon as it is whole, since a dead remote or an
/// import takes seconds. `python` is the user's choice, or empty. `loaded` is called first, unless
/// a setting is bad.
void diagnose(const std::string& python, const std::function<void(const settings::Config&)>& loaded,
              const std::function<void(const Section&)>& tell);

}  // namespace hotstart::doctor
