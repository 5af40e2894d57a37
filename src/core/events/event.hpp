#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/entry/tier.hpp"
#include "hotstart/log.hpp"

namespace hotstart::events {

/// Why a lookup gave no entry. The numbers are stored.
enum class Miss : std::uint8_t {
  absent,
  evicted,
  removed,
  /// It was compiled, but could not be kept.
  unstored,
  damaged,
  /// A condition does not hold.
  stale,
  rejected,
  untrusted,
  /// The system refused a read.
  unreadable,
  /// A remote failed.
  unreachable,
  /// No key describes the compile, so it was not looked up.
  bypassed,
};
inline constexpr auto kMissNames = std::to_array<std::string_view>(
    {"absent", "evicted", "removed", "unstored", "damaged", "stale", "rejected", "untrusted",
     "unreadable", "unreachable", "bypassed"});

constexpr std::string_view name_of(Miss miss) {
  return kMissNames.at(static_cast<std::size_t>(miss));
}

/// Why a lookup gave no entry, as far as that is known without comparing keys.
struct Cause {
  Miss miss = Miss::absent;
  std::string detail{};
  /// When the entry was evicted or rejected, or could not be stored. Zero if that is not known.
  os::Duration since{};
  /// A variant that was listed and would have served, but is not there.
  std::optional<Digest> lost{};
  /// Whether the lookup itself found only an absence.
  bool is_from_history = false;

  /// Such as "its entry was evicted 3.0 h ago".
  [[nodiscard]] std::string in_words() const;
};

/// One thing that happened. All that it points to is borrowed.
struct Event {
  /// Each with the members that it sets, beside `adapter`.
  enum class Kind : std::uint8_t {
    hit,         ///< A caller got an entry: key, entry, tier, duration of any wait.
    miss,        ///< A caller got none, and may compile: key, tier, cause.
    probe,       ///< The same for a caller that only looked.
    wait_began,  ///< For another's compile: key, tier.
    wait_ended,  ///< key, tier, duration.
    compiled,    ///< key, entry, duration, start.
    bypassed,    ///< A compile without a lookup has ended: key, duration, and as text why.
    began,       ///< Something that may take long: key, activity, and as text a verb.
    ended,       ///< activity.
    put,         ///< An entry came without a claim: key, entry.
    read,        ///< From a tier other than memory: key, entry, tier, duration for a remote.
    stored,      ///< entry, tier, place.
    evicted,     ///< digest, and as text the first bytes of its file.
    rejected,    ///< key, text.
    audited,     ///< key, and as text the difference, if there is one.
    unstored,    ///< A result could not be kept: key, text.
    fault,       ///< tier, its name as topic, text.
    message,     ///< level, text, and a topic if only the first of that topic is news.
  };

  Kind kind;
  const Key* key = nullptr;
  /// Options::adapter.
  std::string_view adapter{};
  const entry::Blob* entry = nullptr;
  entry::TierKind tier = entry::TierKind::none;
  LogLevel level = LogLevel::off;
  os::Duration duration{};
  /// Of the duration, by the monotonic clock, if that ended some time ago.
  std::optional<os::Duration> start{};
  /// A sink that knows better may make it more exact, for the later sinks and the caller.
  Cause* cause = nullptr;
  entry::Tier* place = nullptr;
  const Digest* digest = nullptr;
  std::string_view topic{};
  std::string_view text{};
  const void* activity = nullptr;
};

/// It is called from any thread, under no lock. It must not make a lookup fail.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void take(const Event& event) = 0;
};

}  // namespace hotstart::events
