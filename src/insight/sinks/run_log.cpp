#include "insight/sinks/run_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <span>

#include "base/encoding/readable.hpp"
#include "base/os/identity.hpp"
#include "base/os/size_limit.hpp"
#include "core/key/title.hpp"

namespace hotstart::sinks {
namespace {

struct SharedCounts {
  std::uint64_t hits = 0;
  std::uint64_t compiles = 0;
  std::int64_t nanoseconds_saved = 0;
  std::uint64_t events = 0;
};

/// The events follow the counters, as many as the file has room for. Only the pages that are
/// written take memory.
std::size_t room_for_events(std::uint64_t file_size) {
  const std::uint64_t rest = file_size - std::min<std::uint64_t>(file_size, sizeof(SharedCounts));
  return std::min<std::uint64_t>(rest / sizeof(RunEvent), RunLog::kMaxEvents);
}

struct MappedLog {
  SharedCounts* counters;
  std::span<RunEvent> events;
};

std::string identity(const os::Status& file) {
  return fmt::format("{}:{}", file.device, file.inode);
}

/// Null if it fails. It is never unmapped, since any thread may count at any time.
const MappedLog* map_log(const os::Fd& memory) {
  const std::uint64_t size = memory.status().size;
  if (size < sizeof(SharedCounts)) return nullptr;
  void* const mapped = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (mapped == MAP_FAILED) return nullptr;
  auto* const counters = static_cast<SharedCounts*>(mapped);
  return new MappedLog{counters,
                       {reinterpret_cast<RunEvent*>(counters + 1), room_for_events(size)}};
}

/// An address is "PATH IDENTITY". The path is under /proc, and may be another process's once the
/// run has ended, so it is opened only if it is still the same file.
const MappedLog* map_inherited() {
  const auto address = os::environment(RunLog::kVariable);
  if (!address) return nullptr;
  const std::string path = address->substr(0, address->find(' '));
  const auto is_log = [&](const os::Status& file) {
    return *address == path + ' ' + identity(file);
  };
  if (const auto found = os::status(path); !found || !is_log(*found)) return nullptr;
  // Not open_existing, which refuses links.
  const os::Fd memory(::open(path.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  if (!memory || !is_log(memory.status())) return nullptr;
  return map_log(memory);
}

/// It takes no lock, which a fork could leave held. Threads that race here each map the page once.
const MappedLog* inherited() noexcept {
  static constinit std::atomic<const MappedLog*> run_log{nullptr};
  static constinit std::atomic<bool> looked{false};
  if (!looked.load(std::memory_order_acquire)) {
    os::attempt([] { run_log.store(map_inherited()); });
    looked.store(true, std::memory_order_release);
  }
  return run_log.load(std::memory_order_acquire);
}

template <class T>
void add(T& counter, T amount) noexcept {
  if (amount != 0) std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
}

void append_event(const MappedLog& run_log, const RunEvent& event) noexcept {
  const std::uint64_t index = std::atomic_ref(run_log.counters->events).fetch_add(1);
  if (index >= run_log.events.size()) return;
  RunEvent& slot = run_log.events[index];
  slot = {event.start, event.duration, event.key, event.process, event.thread, event.name};
  std::atomic_ref(slot.kind).store(event.kind, std::memory_order_release);
}

constinit std::atomic<const MappedLog*> own_log{nullptr};

}  // namespace

RunEvent ending_now(RunEvent::Kind kind, std::string_view name, os::Duration duration) {
  RunEvent event{os::wall_now() - duration, duration, {}, ::getpid(), os::thread_id(), {}, kind};
  std::ranges::copy(first_bytes(name, event.name.size() - 1), event.name.begin());
  return event;
}

void add_to_run(const RunCounts& counts) noexcept {
  if (const MappedLog* const run_log = inherited()) {
    SharedCounts* const counters = run_log->counters;
    add(counters->hits, counts.hits);
    add(counters->compiles, counts.compiles);
    add<std::int64_t>(counters->nanoseconds_saved, std::chrono::nanoseconds(counts.saved).count());
  }
}

void RunSink::take(const events::Event& event) {
  using enum events::Event::Kind;
  const MappedLog* run_log = own_log.load(std::memory_order_acquire);
  if (run_log == nullptr) run_log = inherited();
  if (run_log == nullptr) return;
  const auto append = [&](RunEvent::Kind kind) {
    RunEvent row = ending_now(kind, key::title_of(*event.key), event.duration);
    if (event.start) row.start -= os::monotonic_now() - *event.start - event.duration;
    row.key = event.entry != nullptr ? event.entry->header().key : event.key->digest();
    append_event(*run_log, row);
  };
  if (event.kind == hit) {
    const os::Duration saved = event.entry->header().compile_time() - event.duration;
    add_to_run({.hits = 1, .saved = std::max(saved, os::Duration::zero())});
  } else if (event.kind == compiled) {
    add_to_run({.compiles = 1});
    append(RunEvent::Kind::compile);
  } else if (event.kind == read) {
    append(event.tier == entry::TierKind::remote ? RunEvent::Kind::fetch : RunEvent::Kind::hit);
  } else if (event.kind == bypassed) {
    append(RunEvent::Kind::bypass);
  } else if (event.kind == put) {
    append(RunEvent::Kind::put);
  } else if (event.kind == wait_ended) {
    append(RunEvent::Kind::wait);
  }
}

void add_to_run(const RunEvent& event) noexcept {
  if (const MappedLog* const run_log = inherited()) append_event(*run_log, event);
}

RunLog::RunLog() : memory_(os::create_anonymous("hotstart-run")) {
  memory_.truncate(sizeof(SharedCounts) +
                   (room_for_events(os::file_size_limit()) * sizeof(RunEvent)));
  // Nobody can then cut it from under a mapping.
  ::fcntl(memory_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
}

void RunLog::take_own_events() const {
  const MappedLog* const run_log = map_log(memory_);
  if (run_log == nullptr) throw os::Error(errno, "map the run's counters");
  own_log.store(run_log, std::memory_order_release);
}

std::string RunLog::address() const {
  return fmt::format("/proc/{}/fd/{} {}", ::getpid(), memory_.get(), identity(memory_.status()));
}

RunCounts RunLog::read() const {
  SharedCounts counters;
  memory_.read_at(0, &counters, sizeof counters);
  return {.hits = counters.hits,
          .compiles = counters.compiles,
          .saved = std::chrono::nanoseconds(counters.nanoseconds_saved)};
}

std::vector<RunEvent> RunLog::events() const {
  SharedCounts counters;
  memory_.read_at(0, &counters, sizeof counters);
  std::vector<RunEvent> events(
      std::min<std::uint64_t>(counters.events, room_for_events(memory_.status().size)));
  memory_.read_at(sizeof counters, events.data(), events.size() * sizeof(RunEvent));
  std::erase_if(events, [](const auto& event) { return event.kind == RunEvent::Kind::unfinished; });
  return events;
}

}  // namespace hotstart::sinks
