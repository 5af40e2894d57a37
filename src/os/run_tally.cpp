#include "os/run_tally.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <span>

#include "os/identity.hpp"
#include "os/size_limit.hpp"

namespace hotstart::os {
namespace {

struct Counters {
  std::uint64_t hits = 0;
  std::uint64_t compiles = 0;
  std::int64_t nanoseconds_saved = 0;
  std::uint64_t events = 0;
};

/// The events follow the counters, as many as the file has room for. Only the pages that are
/// written take memory.
std::size_t room_for_events(std::uint64_t file_size) {
  const std::uint64_t rest = file_size - std::min<std::uint64_t>(file_size, sizeof(Counters));
  return std::min<std::uint64_t>(rest / sizeof(RunEvent), RunTally::kMaxEvents);
}

struct MappedTally {
  Counters* counters;
  std::span<RunEvent> events;
};

std::string identity(const Status& file) { return fmt::format("{}:{}", file.device, file.inode); }

/// Null if it fails. It is never unmapped, since any thread may count at any time.
const MappedTally* map_tally(const Fd& memory) {
  const std::uint64_t size = memory.status().size;
  if (size < sizeof(Counters)) return nullptr;
  void* const mapped = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* const counters = static_cast<Counters*>(mapped);
  return new MappedTally{counters,
                         {reinterpret_cast<RunEvent*>(counters + 1), room_for_events(size)}};
}

/// An address is "PATH IDENTITY". The path is under /proc, and may be another process's once the
/// run has ended, so it is opened only if it is still the same file.
const MappedTally* map_inherited() {
  const auto address = environment(RunTally::kVariable);
  if (!address) return nullptr;
  const std::string path = address->substr(0, address->find(' '));
  const auto is_tally = [&](const Status& file) { return *address == path + ' ' + identity(file); };
  if (const auto found = status(path); !found || !is_tally(*found)) return nullptr;
  // Not open_existing, which refuses links.
  const Fd memory(::open(path.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  if (!memory || !is_tally(memory.status())) return nullptr;
  return map_tally(memory);
}

/// It takes no lock, which a fork could leave held. Threads that race here each map the page once.
const MappedTally* inherited() noexcept {
  static constinit std::atomic<const MappedTally*> tally{nullptr};
  static constinit std::atomic<bool> looked{false};
  if (!looked.load(std::memory_order_acquire)) {
    attempt([] { tally.store(map_inherited()); });
    looked.store(true, std::memory_order_release);
  }
  return tally.load(std::memory_order_acquire);
}

template <class T>
void add(T& counter, T amount) noexcept {
  if (amount != 0) std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
}

void append_event(const MappedTally& tally, const RunEvent& event) noexcept {
  const std::uint64_t index = std::atomic_ref(tally.counters->events).fetch_add(1);
  if (index >= tally.events.size()) return;
  RunEvent& slot = tally.events[index];
  slot = {event.start, event.duration, event.key, event.process, event.thread, event.name};
  std::atomic_ref(slot.kind).store(event.kind, std::memory_order_release);
}

constinit std::atomic<const MappedTally*> own_tally{nullptr};

}  // namespace

void add_to_run(const RunCounts& counts) noexcept {
  if (const MappedTally* const tally = inherited()) {
    Counters* const counters = tally->counters;
    add(counters->hits, counts.hits);
    add(counters->compiles, counts.compiles);
    add<std::int64_t>(counters->nanoseconds_saved, std::chrono::nanoseconds(counts.saved).count());
  }
}

void add_to_run(RunEvent::Kind kind, const RunEvent::KeyDigest& key, std::string_view name,
                Duration duration) noexcept {
  const MappedTally* tally = own_tally.load(std::memory_order_acquire);
  if (tally == nullptr) tally = inherited();
  if (tally == nullptr) return;
  RunEvent event{wall_now() - duration, duration, key, ::getpid(), ::gettid(), {}, kind};
  name.copy(event.name.data(), event.name.size() - 1);
  append_event(*tally, event);
}

void add_to_run(const RunEvent& event) noexcept {
  if (const MappedTally* const tally = inherited()) append_event(*tally, event);
}

RunTally::RunTally() : memory_(create_anonymous("hotstart-run")) {
  memory_.truncate(sizeof(Counters) + (room_for_events(file_size_limit()) * sizeof(RunEvent)));
  // Nobody can then cut it from under a mapping.
  ::fcntl(memory_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
}

void RunTally::take_own_events() const {
  const MappedTally* const tally = map_tally(memory_);
  if (tally == nullptr) throw Error(errno, "map the run's counters");
  own_tally.store(tally, std::memory_order_release);
}

std::string RunTally::address() const {
  return fmt::format("/proc/{}/fd/{} {}", ::getpid(), memory_.get(), identity(memory_.status()));
}

RunCounts RunTally::read() const {
  Counters counters;
  memory_.read_at(0, &counters, sizeof counters);
  return {.hits = counters.hits,
          .compiles = counters.compiles,
          .saved = std::chrono::nanoseconds(counters.nanoseconds_saved)};
}

std::vector<RunEvent> RunTally::events() const {
  Counters counters;
  memory_.read_at(0, &counters, sizeof counters);
  std::vector<RunEvent> events(
      std::min<std::uint64_t>(counters.events, room_for_events(memory_.status().size)));
  memory_.read_at(sizeof counters, events.data(), events.size() * sizeof(RunEvent));
  std::erase_if(events, [](const auto& event) { return event.kind == RunEvent::Kind::unfinished; });
  return events;
}

}  // namespace hotstart::os
