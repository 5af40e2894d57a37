#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::lease {

/// A key that a compile waits for, then the one that that key's compile waits for, and so on. Each
/// is given by the first four bytes of its digest.
using KeyChain = std::vector<std::uint32_t>;

/// What a holder says of itself, as one line of text. Each heartbeat changes it.
struct HolderRecord {
  static constexpr std::size_t kMaxSize = 512;
  /// A holder with a longer `lease` setting than its judge's may still miss this many beats.
  static constexpr int kBeatsAllowed = 3;
  static constexpr std::size_t kLongestChain = 16;

  std::uint64_t token = 0;
  std::uint64_t beats = 0;
  std::chrono::milliseconds interval{};
  pid_t pid = 0;
  /// See os::process_namespace.
  std::string pid_namespace;
  std::string host;
  /// When it asked for the lease, as a `ticks_since_boot`. Zero if that is not known.
  std::uint64_t since = 0;
  KeyChain needs{};

  static HolderRecord for_this_process(std::chrono::milliseconds interval);
  static std::optional<HolderRecord> parse(std::string_view text);

  [[nodiscard]] std::string encode() const;
  /// Whether `pid` means here what it meant to the holder.
  [[nodiscard]] bool is_local() const;
  /// True only if the holder ran on this machine and its process is gone.
  [[nodiscard]] bool known_dead() const;
};

/// For Lease::holder.
std::string describe(const std::optional<HolderRecord>& holder);

}  // namespace hotstart::lease
