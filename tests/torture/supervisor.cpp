// The storm: what is done to the workers. The seed fixes each process's choices; how they
// interleave is up to the scheduler.

#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "base/os/buffer.hpp"
#include "core/key/key_data.hpp"
#include "insight/sinks/counters.hpp"
#include "kernel.hpp"
#include "process.hpp"
#include "storm.hpp"

namespace hotstart::torture {
namespace {

class Supervisor {
 public:
  Supervisor(const Site& site, std::uint64_t seed)
      : random_(seed),
        site_(site),
        remotes_(site),
        storm_{site, remotes_, make_shared_with_children<Board>()} {
    Kernel::write_trees(site);
    for (std::size_t slot = 0; slot < kWorkers; ++slot) start_worker(slot);
  }

  void run(std::uint64_t operations, std::uint64_t kills) {
    for (std::uint64_t round = 1; !is_over(operations, kills); ++round) {
      std::this_thread::sleep_for(1ms * below(random_, 40));
      require_progress();
      // Spread over the whole campaign.
      if (kills_ * operations <= board().operations * kills) strike();
      damage_an_entry();
      if (round % 50 == 0) measure();
    }
    finish();
    report();
  }

 private:
  [[nodiscard]] Board& board() const { return storm_.board; }
  /// These are never killed, so that a hang or a leak has time to show.
  static bool is_spared(std::size_t slot) { return slot < 2; }

  void start_worker(std::size_t slot) {
    for (std::size_t thread = 0; thread < kThreads; ++thread) {
      board().began.at((slot * kThreads) + thread) = os::monotonic_now();
    }
    workers_.at(slot).start([&, seed = random_()] { work(storm_, slot, seed); });
  }

  /// In a fixed round, so that a short storm has some of each.
  void strike() {
    const std::size_t slot = below(random_, kWorkers);
    const std::uint64_t turn = ++strikes_;
    if (turn % 50 == 25) {
      turn % 500 == 275 ? remotes_.restart_minio() : remotes_.restart_redis();
      ++restarts_;
    } else if (turn % 30 == 10) {
      cut_power();
    } else if (turn % 20 == 7) {
      // Longer than a lease, at times.
      workers_.at(slot).signal(SIGSTOP);
      std::this_thread::sleep_for(1ms * below(random_, 700));
      workers_.at(slot).signal(SIGCONT);
      ++freezes_;
    } else if (!is_spared(slot)) {
      workers_.at(slot).kill();
      ++kills_;
      start_worker(slot);
    }
  }

  /// No compile here is costly enough to be synced, so any recent file may lose its data.
  void cut_power() {
    for (std::size_t slot = 0; slot < kWorkers; ++slot) {
      if (host_of(slot) == Host::unsteady) workers_.at(slot).kill();
    }
    std::this_thread::sleep_for(50ms);  // For the children of their forks to die.
    const os::Duration since = os::wall_now() - 500ms;
    each_file(site_.dir(Host::unsteady), [&](const std::string& path, const os::Status& file) {
      if (file.changed < since || below(random_, 2) == 0) return;
      fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
      fs::resize_file(path, below(random_, file.size + 1));
      const std::uint64_t rest = below(random_, 3);
      if (rest == 0) fs::resize_file(path, file.size);
      if (rest == 1) fs::remove(path);
      ++damaged_;
    });
    for (std::size_t slot = 0; slot < kWorkers; ++slot) {
      if (host_of(slot) == Host::unsteady) start_worker(slot);
    }
    ++power_cuts_;
  }

  void damage_an_entry() {
    const std::size_t place = below(random_, kHosts.size() + 1);
    const disk::Layout layout =
        place < kHosts.size() ? site_.layout(kHosts.at(place)) : remotes_.parcels();
    Key key("kernel", {{"number", below(random_, 500)}});
    if (below(random_, 2) == 0) key = key::variant_list_key(key.digest());
    const os::Fd file = os::open_existing(layout.path({key.digest()}));
    const std::uint64_t size = file ? file.status().size : 0;
    if (size == 0) return;
    file.write_at(below(random_, size), std::string(1, static_cast<char>(random_())));
    ++damaged_;
  }

  void require_progress() {
    require(!board().failed, "a worker has failed");
    for (const auto& began : board().began) {
      require(os::monotonic_now() - began.load() < kHang, "an operation hangs");
    }
    for (Process& worker : workers_) require(!worker.reap(WNOHANG), "a worker has failed");
  }

  /// With all workers frozen, since a walk would otherwise count an entry and its successor.
  void measure() {
    for (const Process& worker : workers_) worker.signal(SIGSTOP);
    const os::Duration start = os::monotonic_now();
    for (const Host host : kHosts) {
      largest_ = std::max(largest_, size_of(site_, host));
      require(largest_ <= kBudget + (kBudget / 10), "a cache outgrew its budget");
      read_counters(host);
    }
    // That is no hang of theirs, however long it took on a busy machine.
    for (auto& began : board().began) began = began.load() + (os::monotonic_now() - start);
    for (const Process& worker : workers_) worker.signal(SIGCONT);
  }

  /// Clearing and power cuts lose some counts, so these are lower bounds.
  void read_counters(Host host) {
    const sinks::Counts now = sinks::Counters::read(site_.layout(host));
    sinks::Counts& before = counts_.at(static_cast<std::size_t>(host));
    for (const auto& [account, totals] : now.accounts) {
      for (std::size_t i = 0; i < sinks::kCounters; ++i) {
        const std::uint64_t count = totals.values.at(i);
        seen_.accounts[account].values.at(i) +=
            count - std::min(count, before.accounts[account].values.at(i));
      }
    }
    before = now;
  }

  void finish() {
    measure();
    board().stop = true;
    const os::Duration deadline = os::monotonic_now() + kHang;
    for (Process& worker : workers_) {
      std::optional<int> status;
      for (; !(status = worker.reap(WNOHANG)); std::this_thread::sleep_for(10ms)) {
        require(os::monotonic_now() < deadline, "a worker hangs at its end");
      }
      require(status == 0, "a worker has failed");
    }
    require(!board().failed, "a worker has failed");
    for (const Host host : kHosts) require_swept(site_, host);
  }

  /// A storm in which one of these never happened has shown nothing about it.
  std::vector<std::pair<std::string_view, std::uint64_t>> happenings() {
    const sinks::Totals on_disk = seen_.by_tier()[entry::TierKind::disk];
    const auto fetched = [&](const char* account) {
      return seen_.accounts[{account, entry::TierKind::remote}][sinks::Counter::hits];
    };
    return {
        {"operations", board().operations},
        {"hits of plain keys", board().hits},
        {"hits of variants", board().variant_hits},
        {"hits from Redis", fetched("Redis")},
        {"hits from the shared directory", fetched("files")},
        {"hits from MinIO", fetched("MinIO")},
        {"commands under exec", board().traced},
        {"stored traces of those", seen_.by_adapter()["exec"][sinks::Counter::compiles]},
        {"hits of those", seen_.by_adapter()["exec"][sinks::Counter::hits]},
        {"compiles", board().compiles},
        {"evictions", on_disk[sinks::Counter::evictions]},
        {"clears", board().clears},
        {"forks", board().forks},
        {"failed system calls", board().injected},
        {"kills", kills_},
        {"freezes", freezes_},
        {"power cuts", power_cuts_},
        {"server restarts", restarts_},
        {"damaged files", damaged_},
        {"refusals of a damaged entry", on_disk[sinks::counter_of(events::Miss::damaged)]},
    };
  }

  /// On a busy machine, the rarest may take longer to come about.
  bool is_over(std::uint64_t operations, std::uint64_t kills) {
    if (board().operations < operations || kills_ < kills) return false;
    const auto has_happened = [](const auto& row) { return row.second > 0; };
    return board().operations > 3 * operations || std::ranges::all_of(happenings(), has_happened);
  }

  void report() {
    const auto counts = happenings();
    for (const auto& [what, count] : counts) fmt::print("{:9} {}\n", count, what);
    fmt::print("{:9.3f} of the budget at the most\n", static_cast<double>(largest_) / kBudget);
    for (const auto& [what, count] : counts) require(count > 0, fmt::format("it had no {}", what));
  }

  std::mt19937_64 random_;
  const Site& site_;
  Remotes remotes_;
  Storm storm_;
  std::array<Process, kWorkers> workers_;
  std::array<sinks::Counts, kHosts.size()> counts_;
  sinks::Counts seen_;
  std::uint64_t strikes_ = 0;
  std::uint64_t kills_ = 0;
  std::uint64_t freezes_ = 0;
  std::uint64_t power_cuts_ = 0;
  std::uint64_t restarts_ = 0;
  std::uint64_t damaged_ = 0;
  std::uint64_t largest_ = 0;
};

}  // namespace

void run_storm(const Site& site, std::uint64_t seed, std::uint64_t operations,
               std::uint64_t kills) {
  Supervisor(site, seed).run(operations, kills);
}

}  // namespace hotstart::torture
