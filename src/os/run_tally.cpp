#include "os/run_tally.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>

#include "os/identity.hpp"

namespace hotstart::os {
namespace {

struct Counters {
  std::uint64_t hits = 0;
  std::uint64_t compiles = 0;
  std::int64_t nanoseconds_saved = 0;
};

std::string identity(const Status& file) { return fmt::format("{}:{}", file.device, file.inode); }

/// An address is "PATH IDENTITY". The path is under /proc, and may be another process's once the
/// run has ended, so it is opened only if it is still the same file.
Counters* map_inherited() {
  const auto address = environment(RunTally::kVariable);
  if (!address) return nullptr;
  const std::string path = address->substr(0, address->find(' '));
  const auto is_tally = [&](const Status& file) {
    return file.size == sizeof(Counters) && *address == path + ' ' + identity(file);
  };
  if (const auto found = status(path); !found || !is_tally(*found)) return nullptr;
  // Not open_existing, which refuses links.
  const Fd memory(::open(path.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  if (!memory || !is_tally(memory.status())) return nullptr;
  void* const mapped =
      ::mmap(nullptr, sizeof(Counters), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  return mapped == MAP_FAILED ? nullptr : static_cast<Counters*>(mapped);
}

/// It takes no lock, which a fork could leave held. Threads that race here each map the page once.
Counters* inherited() noexcept {
  static constinit std::atomic<Counters*> counters{nullptr};
  static constinit std::atomic<bool> looked{false};
  if (!looked.load(std::memory_order_acquire)) {
    attempt([] { counters.store(map_inherited()); });
    looked.store(true, std::memory_order_release);
  }
  return counters.load(std::memory_order_acquire);
}

template <class T>
void add(T& counter, T amount) noexcept {
  if (amount != 0) std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
}

}  // namespace

void add_to_run(const RunCounts& counts) noexcept {
  if (Counters* const counters = inherited()) {
    add(counters->hits, counts.hits);
    add(counters->compiles, counts.compiles);
    add<std::int64_t>(counters->nanoseconds_saved, std::chrono::nanoseconds(counts.saved).count());
  }
}

RunTally::RunTally() : memory_(create_anonymous("hotstart-run")) {
  memory_.write_at(0, std::string(sizeof(Counters), '\0'));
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

}  // namespace hotstart::os
