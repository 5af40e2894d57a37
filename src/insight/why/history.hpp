#pragma once

// The `history` file: what became of the last 32,768 keys that were stored here. It is a hash table
// of fixed size that nobody locks. A lost or damaged row costs only the detail of an explanation,
// and no function here throws for one.

#include <cstdint>
#include <optional>
#include <vector>

#include "core/disk/layout.hpp"
#include "insight/why/similarity.hpp"

namespace hotstart::why {

inline std::string history_path(const disk::Layout& layout) { return layout.file("history"); }

/// The numbers are stored.
enum class Fate : std::uint8_t { unknown, stored, evicted, rejected, unstored };

/// One row, as it is stored.
struct Trace {
  Digest key{};
  Sketch sketch{};
  /// When it met its fate, in nanoseconds since 1970.
  std::int64_t nanoseconds = 0;
  std::uint32_t family = 0;
  /// Of the process that stored it.
  std::uint16_t run = 0;
  Fate fate = Fate::unknown;
  /// The entry has fewer than 2^size_bits bytes.
  std::uint8_t size_bits = 0;

  /// Of an entry that this process stores now. Throws wire::Malformed.
  static Trace of_stored(const entry::Head& head);

  [[nodiscard]] os::Duration time() const noexcept {
    return os::Duration(nanoseconds > 0 ? nanoseconds : 0);
  }
};
static_assert(sizeof(Trace) == 72);

/// A number that tells this process from most others.
std::uint16_t this_run();

void note_stored(const disk::Layout& layout, const entry::Head& head) noexcept;
void note_fate(const disk::Layout& layout, const Digest& key, Fate fate) noexcept;

std::optional<Trace> find_trace(const disk::Layout& layout, const Digest& key) noexcept;
/// What explains why a key has no entry: the trace of the variant that it has `lost`, else its own,
/// else the eviction of its list of variants.
std::optional<Trace> find_absence(const disk::Layout& layout, const Digest& key,
                                  const std::optional<Digest>& lost) noexcept;
/// That of the latest entry with this title, among the last few hundred that were stored.
std::optional<os::Duration> last_compile_time(const disk::Layout& layout, std::string_view title);
/// Every row, the unused ones too.
std::vector<Trace> read_history(const disk::Layout& layout);

}  // namespace hotstart::why
