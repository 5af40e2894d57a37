#pragma once

// What all the processes of one `hotstart run` have done. The counters are in memory that the run
// owns and its descendants map, so a count survives `_exit` and `kill -9`, and no file is left.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/clock.hpp"
#include "base/os/file.hpp"
#include "core/events/event.hpp"

namespace hotstart::sinks {

struct RunCounts {
  std::uint64_t hits = 0;
  std::uint64_t compiles = 0;
  os::Duration saved{};
};

/// One use of a key. Hits in memory are left out, since each follows some other event.
struct RunEvent {
  using KeyDigest = std::array<std::uint8_t, 32>;
  /// The numbers are stored. From `bypass` on, they have no entry.
  enum class Kind : std::uint8_t {
    unfinished,
    hit,
    fetch,
    wait,
    compile,
    put,
    bypass,
    importing,
    trace,
    load,
    attach,  ///< A Python has switched the adapters on.
  };

  /// By the wall clock.
  os::Duration start{};
  os::Duration duration{};
  /// The digest under which it is stored, so with the `salt` setting.
  KeyDigest key{};
  std::int32_t process = 0;
  std::int32_t thread = 0;
  /// The start of the key's title, then zeros.
  std::array<char, 71> name{};
  Kind kind = Kind::unfinished;
};

inline constexpr auto kEventNames = std::to_array<std::string_view>(
    {"", "hit", "fetch", "wait", "compile", "put", "bypass", "import", "trace", "load", "attach"});

/// One that ends now, on this thread.
RunEvent ending_now(RunEvent::Kind kind, std::string_view name, os::Duration duration);

// These add to the run that this process inherited. Outside a run they do nothing.
void add_to_run(const RunCounts& counts) noexcept;
/// For an event of a run inside this one.
void add_to_run(const RunEvent& event) noexcept;

/// Adds a Cache's events to the run.
class RunSink final : public events::Sink {
 public:
  void take(const events::Event& event) override;
};

class RunLog {
 public:
  /// A descendant counts here if this variable holds `address()`.
  static constexpr const char* kVariable = "_HOTSTART_RUN";
  static constexpr std::size_t kMaxEvents = 1 << 18;

  /// Throws os::Error.
  RunLog();

  /// From now on, the events that end in this very process count here too, in place of the run
  /// that it inherited. Throws os::Error.
  void take_own_events() const;

  [[nodiscard]] std::string address() const;
  [[nodiscard]] RunCounts read() const;
  /// In the order in which they ended: the first kMaxEvents, or as many as RLIMIT_FSIZE allows.
  [[nodiscard]] std::vector<RunEvent> events() const;

 private:
  os::Fd memory_;
};

}  // namespace hotstart::sinks
