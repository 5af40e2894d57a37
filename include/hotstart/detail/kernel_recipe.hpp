#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "hotstart/cache.hpp"
#include "hotstart/detail/export.hpp"

namespace hotstart::detail {

/// One compile by a C-like compiler that runs inside the process and reads headers from disk. The
/// NVRTC and OpenCL components share it, which is why the library exports it.
struct HOTSTART_API KernelRecipe {
  struct Output {
    std::map<std::string, std::string> members;
    /// Why it must not be stored, if there is a reason.
    std::string obstacle{};
  };

  /// Its argument changes with the headers on disk, and is 0 if none was found.
  using Compile = std::function<Output(std::uint64_t headers_fingerprint)>;
  /// Whether the compiler takes this other source, with the same options, without an error.
  using Accepts = std::function<bool(const std::string& text)>;

  struct Result {
    Key key;
    Entry entry;
  };

  /// The key's name, and its fields but for those that the members below give.
  std::string adapter;
  std::vector<Key::Field> fields;

  std::string_view text;
  /// What the compiler takes for the file that holds `text`.
  std::string name{};
  const std::map<std::string, std::string>* headers = nullptr;
  /// One word each.
  std::vector<std::string> options{};
  /// Options that the compiler adds by itself.
  std::vector<std::string> implied_options{};
  /// The variables that steer the compiler start with one of these, but not with one of `ignored`.
  /// Their values may be more options.
  std::vector<std::string_view> variables{};
  std::vector<std::string_view> ignored_variables{};

  /// On a miss, finds the headers, runs `compile` and stores its output. If the inputs cannot all
  /// be known, it warns and stores nothing. Throws UsageError for a NUL in any text.
  [[nodiscard]] Result get_or_compile(Cache& cache, const Options& call, const Compile& compile,
                                      const Accepts& accepts) const;
};

}  // namespace hotstart::detail
