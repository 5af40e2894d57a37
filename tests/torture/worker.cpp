// What the workers of the storm do, and all that they check of it.

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <thread>
#include <vector>

#include "base/encoding/wire.hpp"
#include "core/disk/maintenance.hpp"
#include "seam.hpp"
#include "storm.hpp"

namespace hotstart::torture {
namespace {

constexpr std::uint64_t kKeys = 12'000;

[[noreturn]] void fail(Board& board, const std::exception& error) {
  board.failed = true;
  fmt::print(stderr, "in a worker: {}\n", error.what());
  ::_exit(1);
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
  Actor(const Storm& storm, Host host, Cache& cache, std::uint64_t seed)
      : site_(storm.site), board_(storm.board), host_(host), cache_(cache), random_(seed) {}

  void step(bool may_fork) {
    // Skewed, so that processes meet on some keys while others are evicted.
    const std::uint64_t number = below(random_, 1 + below(random_, 1 + below(random_, kKeys)));
    const Key key("kernel", {{"number", number}});
    if (below(random_, 20) == 0) doom_a_call();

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
      tidy(false);
    }
    // By the count, so that a short storm has one, and the caches have time to fill.
    if (++board_.operations % 40'000 == 0) tidy(true);
    saboteur = {};
  }

 private:
  void doom_a_call() {
    constexpr std::array kErrors{EIO, ENOSPC, EMFILE, ESTALE, EACCES, ENOENT, EBUSY, EDQUOT};
    calls_until_fault_ = 1 + static_cast<std::int64_t>(below(random_, 30));
    saboteur = [this, error = kErrors.at(below(random_, kErrors.size()))](os::Call /*call*/) {
      if (--calls_until_fault_ != 0) return 0;
      ++board_.injected;
      return error;
    };
  }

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
    saboteur = {};
    const pid_t child = ::fork();
    require(child >= 0, "cannot fork");
    if (child == 0) {
      try {
        for (int i = 0; i < 20; ++i) step(false);
      } catch (const std::exception& error) {
        fail(board_, error);
      }
      ::_exit(0);
    }
    int status = 0;
    require(::waitpid(child, &status, 0) == child && status == 0, "a forked child failed");
    ++board_.forks;
  }

  /// As the command line does it, which may report a fault.
  void tidy(bool everything) const {
    const disk::Layout layout = site_.layout(host_);
    if (everything) ++board_.clears;
    os::attempt([&] {
      everything ? disk::clear(layout) : disk::collect_garbage(layout, {kBudget, 200'000}, false);
    });
  }

  const Site& site_;
  Board& board_;
  Host host_;
  Cache& cache_;
  std::mt19937_64 random_;
  std::int64_t calls_until_fault_ = 0;
  std::optional<Entry> held_;
  std::string held_code_;
};

}  // namespace

void work(const Storm& storm, Host host, std::size_t slot, std::uint64_t seed) {
  const std::size_t descriptors = open_descriptors();
  {
    Cache cache({.dir = storm.site.dir(host),
                 .max_size = kBudget,
                 .memory_size = 1 << 20,
                 .remote = storm.remote,
                 .lease = 300ms,
                 .timeout = 500ms});
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (std::size_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        try {
          for (Actor actor(storm, host, cache, seed + thread); !storm.board.stop;) {
            storm.board.began.at((slot * kThreads) + thread) = os::monotonic_now();
            actor.step(true);
          }
        } catch (const std::exception& error) {
          fail(storm.board, error);
        }
      });
    }
  }
  require_descriptors(descriptors);
}

}  // namespace hotstart::torture
