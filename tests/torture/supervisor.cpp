// The storm: what is done to the workers. The seed fixes each process's choices; how they
// interleave is up to the scheduler.

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/os/buffer.hpp"
#include "insight/sinks/counters.hpp"
#include "process.hpp"
#include "storm.hpp"

namespace hotstart::torture {
namespace {

std::uint16_t free_port() {
  const os::Fd socket(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  require(
      ::bind(socket.get(), generic, size) == 0 && ::getsockname(socket.get(), generic, &size) == 0,
      "there is no free port");
  return ntohs(address.sin_port);
}

class Supervisor {
 public:
  Supervisor(const Site& site, std::uint64_t seed)
      : random_(seed),
        site_(site),
        storm_{site, "redis://127.0.0.1:" + port_, make_shared_with_children<Board>()} {
    restart_server();
    for (std::size_t slot = 0; slot < kWorkers; ++slot) start_worker(slot);
  }

  void run(std::uint64_t operations, std::uint64_t kills) {
    for (std::uint64_t round = 1; board().operations < operations || kills_ < kills; ++round) {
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
  static Host host_of(std::size_t slot) { return kHosts.at(slot % kHosts.size()); }
  /// These are never killed, so that a hang or a leak has time to show.
  static bool is_spared(std::size_t slot) { return slot < 2; }

  void start_worker(std::size_t slot) {
    for (std::size_t thread = 0; thread < kThreads; ++thread) {
      board().began.at((slot * kThreads) + thread) = os::monotonic_now();
    }
    workers_.at(slot).start([&, seed = random_()] { work(storm_, host_of(slot), slot, seed); });
  }

  void restart_server() {
    server_.kill();
    server_.start([&] {
      ::execlp("redis-server", "redis-server", "--bind", "127.0.0.1", "--port", port_.c_str(),
               "--save", "", "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru",
               "--logfile", "/dev/null", nullptr);
      throw os::Error(errno, "run redis-server");
    });
  }

  /// In a fixed round, so that a short storm has some of each.
  void strike() {
    const std::size_t slot = below(random_, kWorkers);
    const std::uint64_t turn = ++strikes_;
    if (turn % 50 == 25) {
      restart_server();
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
    const disk::Layout layout = site_.layout(kHosts.at(below(random_, kHosts.size())));
    const Key key("kernel", {{"number", below(random_, 500)}});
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
    for (const Host host : kHosts) {
      largest_ = std::max(largest_, size_of(site_, host));
      require(largest_ <= kBudget + (kBudget / 10), "a cache outgrew its budget");
      read_counters(host);
    }
    for (const Process& worker : workers_) worker.signal(SIGCONT);
  }

  /// Clearing and power cuts lose some counts, so these are lower bounds.
  void read_counters(Host host) {
    const sinks::Counts now = sinks::Counters::read(site_.layout(host));
    sinks::Counts& before = counts_.at(static_cast<std::size_t>(host));
    const auto growth = [&](entry::TierKind tier, sinks::Counter counter) {
      const std::uint64_t count = now.by_tier()[tier][counter];
      return count - std::min(count, before.by_tier()[tier][counter]);
    };
    evictions_ += growth(entry::TierKind::disk, sinks::Counter::evictions);
    refused_ += growth(entry::TierKind::disk, sinks::counter_of(events::Miss::damaged));
    fetched_ += growth(entry::TierKind::remote, sinks::Counter::hits);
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
  void report() const {
    const auto counts = std::to_array<std::pair<std::string_view, std::uint64_t>>({
        {"operations", board().operations},
        {"hits", board().hits},
        {"hits from Redis", fetched_},
        {"compiles", board().compiles},
        {"evictions", evictions_},
        {"clears", board().clears},
        {"forks", board().forks},
        {"failed system calls", board().injected},
        {"kills", kills_},
        {"freezes", freezes_},
        {"power cuts", power_cuts_},
        {"server restarts", restarts_},
        {"damaged files", damaged_},
        {"refusals of a damaged entry", refused_},
    });
    for (const auto& [what, count] : counts) fmt::print("{:9} {}\n", count, what);
    fmt::print("{:9.3f} of the budget at the most\n", static_cast<double>(largest_) / kBudget);
    for (const auto& [what, count] : counts) require(count > 0, fmt::format("it had no {}", what));
  }

  std::mt19937_64 random_;
  const Site& site_;
  std::string port_ = std::to_string(free_port());
  Storm storm_;
  Process server_;
  std::array<Process, kWorkers> workers_;
  std::array<sinks::Counts, kHosts.size()> counts_;
  std::uint64_t evictions_ = 0;
  std::uint64_t refused_ = 0;
  std::uint64_t fetched_ = 0;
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
