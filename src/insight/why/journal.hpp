#pragma once

// The `misses` file: the latest misses of a directory's processes, each with its whole key. Writers
// append without a lock, and one that finds the file full renames it to `misses.old`. A record that
// is torn or damaged is skipped.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/events/event.hpp"
#include "insight/sinks/rate_limit.hpp"
#include "insight/why/history.hpp"

namespace hotstart::why {

using events::Cause;
using events::Miss;

inline std::string misses_path(const disk::Layout& layout) { return layout.file("misses"); }
inline std::string old_misses_path(const disk::Layout& layout) { return layout.file("misses.old"); }

/// What has become of a key that has no entry, if the directory's history knows.
Cause cause_of_absence(const std::optional<Trace>& trace);
/// Gives a miss that is a mere absence the reason that the history has for the key or its variants.
void add_history(const disk::Layout& layout, const Digest& key, Cause& cause);

struct JournalRow {
  Digest key{};
  /// The encoded key. Only its name if it is `abridged`, and empty if not even that is known.
  std::string record{};
  std::string subject{};
  bool abridged = false;
  Cause cause{};
  os::Duration time{};
  std::uint16_t run = 0;
  /// False for the loss of an entry, which explains a later miss, for its mere storing, and for the
  /// end of a bypass.
  bool is_miss = true;
  /// How long the compile took, at the end of a bypass.
  os::Duration took{};

  static JournalRow now(const Key& key, Cause cause);

  [[nodiscard]] bool ends_a_bypass() const { return !is_miss && cause.miss == Miss::bypassed; }
  /// Empty if the record cannot be read.
  [[nodiscard]] std::string title() const;
};

/// Writes the journal and the history. It never waits, and a fault costs only the record. With a
/// read-only `layout` it writes nothing.
class Journal final : public events::Sink {
 public:
  explicit Journal(disk::Layout layout);

  /// Gives an absence its reason, if there is one. Probes are passed over while there is a flood.
  void take(const events::Event& event) override;

 private:
  void note_loss(const Key& key, Miss miss, std::string_view detail);
  void append(const JournalRow& event) const noexcept;

  disk::Layout layout_;
  sinks::RateLimit probes_;
};

/// Removes the journal and the history.
void forget_misses(const disk::Layout& layout);

/// Oldest first.
std::vector<JournalRow> read_journal(const disk::Layout& layout);

}  // namespace hotstart::why
