#pragma once

// The `misses` file: the latest misses of a directory's processes, each with its whole key. Writers
// append without a lock, and one that finds the file full renames it to `misses.old`. A record that
// is torn or damaged is skipped.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "disk/counts.hpp"
#include "disk/history.hpp"
#include "disk/pace.hpp"

namespace hotstart::why {

using disk::Miss;

/// Why a lookup gave no entry, as far as that is known without comparing keys.
struct Cause {
  Miss miss = Miss::absent;
  std::string detail{};
  /// When the entry was evicted or rejected, or could not be stored. Zero if that is not known.
  os::Duration since{};

  /// Such as "its entry was evicted 3.0 h ago".
  [[nodiscard]] std::string in_words() const;
};

/// What has become of a key that has no entry, if the directory's history knows.
Cause cause_of_absence(const std::optional<disk::Trace>& trace);

struct Event {
  Digest key{};
  /// The encoded key. Only its name if it is `abridged`, and empty if not even that is known.
  std::string record{};
  bool abridged = false;
  Cause cause{};
  os::Duration time{};
  std::uint16_t run = 0;
  /// False for the loss of an entry, which explains a later miss, and for its mere storing.
  bool is_miss = true;

  static Event now(const Key& key, Cause cause);
};

/// The writing side. It never waits, and a fault costs only the record.
class Journal {
 public:
  /// Without a `layout` it does nothing, and with a read-only one it writes nothing.
  explicit Journal(std::optional<disk::Layout> layout);

  /// Records a miss, and gives an absence its reason if there is one. A mere probe, as against a
  /// lookup that leads to a compile, is passed over while there is a flood of them.
  void note_miss(const Key& key, Cause& cause, bool is_probe);
  /// `miss` is `rejected` or `unstored`.
  void note_loss(const Key& key, Miss miss, std::string_view detail);

 private:
  void append(const Event& event) const noexcept;

  std::optional<disk::Layout> layout_;
  disk::Pace probes_;
};

/// Oldest first.
std::vector<Event> read_journal(const disk::Layout& layout);

}  // namespace hotstart::why
