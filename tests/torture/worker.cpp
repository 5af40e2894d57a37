// What the workers do, and all that they check of it.

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "campaign.hpp"
#include "disk/maintenance.hpp"
#include "encoding/wire.hpp"
#include "os/interceptor.hpp"
#include "os/mount.hpp"

namespace hotstart::torture {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kKeys = 12'000;

/// The system call of this thread that fails next, counting down; 0 for none.
thread_local std::uint64_t calls_until_fault = 0;
thread_local int next_fault = 0;

class Seam final : public os::Interceptor {
 public:
  explicit Seam(const Campaign& campaign)
      : board_(*campaign.board), network_(campaign.dir(Host::network)) {}

  int before(os::Call /*call*/, std::string_view /*path*/) override {
    if (calls_until_fault == 0) return 0;
    if (--calls_until_fault > 0) return 0;
    ++board_.injected;
    return next_fault;
  }
  void describe_mount(std::string_view path, os::Mount& mount) override {
    mount.network |= path.starts_with(network_);
  }

 private:
  Board& board_;
  std::string network_;
};

/// The checker's own system calls must not fail.
template <class F>
auto unharmed(F action) {
  const std::uint64_t saved = std::exchange(calls_until_fault, 0);
  auto result = action();
  calls_until_fault = saved;
  return result;
}

struct CompileFailure {};

/// The one right result of a key. A few are large enough to be mapped, and half compress well.
std::string code_of(std::uint64_t number) {
  std::minstd_rand random(static_cast<std::uint32_t>(number + 1));
  random.discard(2);
  const std::size_t size = number % 1000 == 999 ? (2 << 20) + number : random() % 24'000;
  std::string bytes(size, static_cast<char>(number));
  for (std::size_t i = 0; i + 8 <= size; i += number % 2 == 0 ? 8 : 512) {
    bytes.replace(i, 8, wire::bytes_of((number << 32) + (i * 0x9E3779B97F4A7C15)));
  }
  return bytes;
}

class Actor {
 public:
  Actor(const Campaign& campaign, Host host, Cache& cache, std::uint64_t seed)
      : campaign_(campaign), board_(*campaign.board), host_(host), cache_(cache), random_(seed) {}

  void step(bool may_fork) {
    // Skewed, so that processes meet on some keys while others are evicted.
    const std::uint64_t number = below(random_, 1 + below(random_, 1 + below(random_, kKeys)));
    const Key key("kernel", {{"number", number}});
    constexpr std::array kErrors{EIO, ENOSPC, EMFILE, ESTALE, EACCES, ENOENT, EBUSY, EDQUOT};
    next_fault = kErrors.at(below(random_, kErrors.size()));
    calls_until_fault = below(random_, 20) == 0 ? 1 + below(random_, 30) : 0;

    const std::uint64_t choice = below(random_, 100'000);
    if (choice < 30'000) {
      if (const auto entry = cache_.get(key)) check(*entry, number);
    } else if (choice < 95'000) {
      compile(key, number);
    } else if (choice < 97'000) {
      check(cache_.put(key, files_of(number)), number);
    } else if (choice < 98'000) {
      check(cache_.get_or_start(key, [number] { return files_of(number); }).get(), number);
    } else if (choice < 99'000) {
      const Claim abandoned = cache_.claim(key);
    } else if (choice < 99'900) {
      cache_.reject(key, "the campaign says so");
    } else if (choice < 99'990) {
      if (may_fork) fork_and_work();
    } else {
      tidy(choice >= 99'997);
    }
    calls_until_fault = 0;
    ++board_.operations;
  }

 private:
  static Files files_of(std::uint64_t number) {
    return Files{{"code", code_of(number)}, {"number", std::to_string(number)}}.compile_time(
        1ms * (number % 5000));
  }

  void compile(const Key& key, std::uint64_t number) {
    bool compiled = false;
    try {
      const Entry entry = cache_.get_or_compile(key, [&] {
        compiled = true;
        if (below(random_, 50) == 0) std::this_thread::sleep_for(5ms);
        if (below(random_, 50) == 0) throw CompileFailure{};
        return files_of(number);
      });
      check(entry, number);
      ++(compiled ? board_.compiles : board_.hits);
    } catch (const CompileFailure&) {
      require(compiled, "another's failure reached a caller");
    }
  }

  /// Keeps each entry for a while, and checks it again after whatever has happened to it.
  void check(const Entry& entry, std::uint64_t number) {
    const std::string expected = code_of(number);
    require(entry.text("code") == expected && entry.text("number") == std::to_string(number),
            "an entry has a wrong byte");
    if (below(random_, 50) > 0) return;
    if (held_) require(held_->text("code") == held_code_, "an entry changed while it was held");
    held_ = entry;
    held_code_ = expected;
    const auto path = entry.path("code");
    require(unharmed([&] { return os::read_file(path); }) == expected,
            "a member's file has a wrong byte");
  }

  void fork_and_work() {
    calls_until_fault = 0;
    const pid_t child = ::fork();
    require(child >= 0, "cannot fork");
    if (child == 0) {
      try {
        for (int i = 0; i < 20; ++i) step(false);
      } catch (const std::exception& error) {
        fmt::print(stderr, "in the child of a fork: {}\n", error.what());
        ::_exit(1);
      }
      ::_exit(0);
    }
    int status = 0;
    require(::waitpid(child, &status, 0) == child && status == 0, "a forked child failed");
    ++board_.forks;
  }

  /// As the command line does it, which may report a fault.
  void tidy(bool everything) const {
    const disk::Layout layout(campaign_.dir(host_), 0600);
    os::attempt([&] {
      everything ? disk::clear(layout) : disk::collect_garbage(layout, {kBudget, 200'000}, false);
    });
  }

  const Campaign& campaign_;
  Board& board_;
  Host host_;
  Cache& cache_;
  std::mt19937_64 random_;
  std::optional<Entry> held_;
  std::string held_code_;
};

void fail(const std::exception& error) {
  fmt::print(stderr, "in a worker: {}\n", error.what());
  ::_exit(1);
}

std::size_t open_descriptors() { return os::list_directory("/proc/self/fd").size(); }

}  // namespace

Settings Campaign::settings(Host host) const {
  return {.dir = dir(host),
          .max_size = kBudget,
          .memory_size = 1 << 20,
          .remote = remote,
          .lease = 300ms,
          .timeout = 500ms};
}

void require(bool condition, std::string_view what) {
  if (!condition) throw std::logic_error(std::string(what));
}

void take_over_seam(const Campaign& campaign) {
  static Seam seam(campaign);
  os::interceptor.store(&seam);
}

int work(const Campaign& campaign, Host host, std::size_t slot, std::uint64_t seed) {
  const std::size_t descriptors = open_descriptors();
  {
    Cache cache(campaign.settings(host));
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (std::size_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        try {
          for (Actor actor(campaign, host, cache, seed + thread); !campaign.board->stop;) {
            campaign.board->began.at((slot * kThreads) + thread) = os::monotonic_now();
            actor.step(true);
          }
        } catch (const std::exception& error) {
          fail(error);
        }
      });
    }
  }
  // An upload that was given up, or a trial of the remote, may still be ending.
  for (int waits = 0; open_descriptors() > descriptors; ++waits) {
    if (waits == 200) fail(std::logic_error("a descriptor has leaked"));
    std::this_thread::sleep_for(50ms);
  }
  return 0;
}

}  // namespace hotstart::torture
