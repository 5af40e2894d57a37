// What the workers of the storm do, and all that they check of it.

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <thread>
#include <vector>

#include "core/disk/maintenance.hpp"
#include "kernel.hpp"
#include "seam.hpp"
#include "storm.hpp"

namespace hotstart::torture {
namespace {

[[noreturn]] void fail(Board& board, const std::exception& error) {
  board.failed = true;
  fmt::print(stderr, "in a worker: {}\n", error.what());
  ::_exit(1);
}

struct CompileFailure {};

class Actor {
 public:
  Actor(const Storm& storm, std::size_t slot, Cache& cache, std::uint64_t seed)
      : storm_(storm), board_(storm.board), slot_(slot), cache_(cache), random_(seed) {}

  void step(bool may_fork) {
    const Kernel kernel(storm_.site, std::string(Remotes::kNames.at(remote_of(slot_))), random_);
    const Key& key = kernel.key();
    const Options& options = kernel.options();
    if (below(random_, 20) == 0) doom_a_call(30);

    const std::uint64_t choice = below(random_, 100'000);
    if (choice < 30'000) {
      if (const auto entry = cache_.get(key, options)) check(*entry, kernel);
    } else if (choice < 94'800) {
      compile(kernel);
    } else if (choice < 95'000) {
      if (may_fork) trace_a_command();
    } else if (choice < 97'000) {
      check(cache_.put(key, kernel.compile(), options), kernel);
    } else if (choice < 98'000) {
      check(cache_.get_or_start(key, [kernel] { return kernel.compile(); }, options).get(), kernel);
    } else if (choice < 99'000) {
      const Claim abandoned = cache_.claim(key, options);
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
  void doom_a_call(std::uint64_t among) {
    constexpr std::array kErrors{EIO, ENOSPC, EMFILE, ESTALE, EACCES, ENOENT, EBUSY, EDQUOT};
    calls_until_fault_ = 1 + static_cast<std::int64_t>(below(random_, among));
    saboteur = [this, error = kErrors.at(below(random_, kErrors.size()))](os::Call /*call*/) {
      if (--calls_until_fault_ != 0) return 0;
      ++board_.injected;
      return error;
    };
  }

  void compile(const Kernel& kernel) {
    bool compiled = false;
    const auto run_compiler = [&] {
      compiled = true;
      if (below(random_, 50) == 0) std::this_thread::sleep_for(5ms);
      if (below(random_, 50) == 0) throw CompileFailure{};
      return kernel.compile();
    };
    try {
      check(cache_.get_or_compile(kernel.key(), run_compiler, kernel.options()), kernel);
      ++(compiled ? board_.compiles : kernel.is_variant() ? board_.variant_hits : board_.hits);
    } catch (const CompileFailure&) {
      require(compiled, "another's failure reached a caller");
    }
  }

  /// Keeps each entry for a while, and checks it again after whatever has happened to it.
  void check(const Entry& entry, const Kernel& kernel) {
    const std::string expected = kernel.code();
    require(entry.text("code") == expected && entry.text("name") == kernel.name(),
            "an entry has a wrong byte");
    if (below(random_, 50) > 0) return;
    if (held_) require(held_->text("code") == held_code_, "an entry changed while it was held");
    held_ = entry;
    held_code_ = expected;
    const auto path = entry.path("code");
    require(unharmed([&] { return os::read_file(path); }) == expected,
            "a member's file has a wrong byte");
  }

  void in_a_child(const std::function<void()>& body) {
    saboteur = {};
    const pid_t child = ::fork();
    require(child >= 0, "cannot fork");
    if (child == 0) {
      try {
        body();
      } catch (const std::exception& error) {
        fail(board_, error);
      }
      ::_exit(0);
    }
    int status = 0;
    require(::waitpid(child, &status, 0) == child && status == 0, "a forked child failed");
  }

  void fork_and_work() {
    in_a_child([&] {
      for (int i = 0; i < 20; ++i) step(false);
    });
    ++board_.forks;
  }

  void trace_a_command() {
    in_a_child([&] { run_traced(storm_, slot_, random_, [&] { doom_a_call(600); }); });
    ++board_.traced;
  }

  /// As the command line does it, which may report a fault.
  void tidy(bool everything) const {
    const disk::Layout layout = storm_.site.layout(host_of(slot_));
    if (everything) ++board_.clears;
    os::attempt([&] {
      everything ? disk::clear(layout) : disk::collect_garbage(layout, {kBudget, 200'000}, false);
    });
  }

  const Storm& storm_;
  Board& board_;
  std::size_t slot_;
  Cache& cache_;
  std::mt19937_64 random_;
  std::int64_t calls_until_fault_ = 0;
  std::optional<Entry> held_;
  std::string held_code_;
};

}  // namespace

void work(const Storm& storm, std::size_t slot, std::uint64_t seed) {
  const std::size_t descriptors = open_descriptors();
  {
    Cache cache({.dir = storm.site.dir(host_of(slot)),
                 .max_size = kBudget,
                 .memory_size = 1 << 20,
                 .remote = storm.remotes.url(remote_of(slot)),
                 .lease = kLease,
                 .timeout = kTimeout});
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (std::size_t thread = 0; thread < kThreads; ++thread) {
      threads.emplace_back([&, thread] {
        try {
          for (Actor actor(storm, slot, cache, seed + thread); !storm.board.stop;) {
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
