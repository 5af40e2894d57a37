// The fault campaign: torture SEED OPERATIONS KILLS. It goes on until it has reached both numbers.
// The seed fixes each process's choices; how they interleave is up to the scheduler.

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <functional>
#include <new>
#include <thread>
#include <vector>

#include "campaign.hpp"
#include "disk/item.hpp"
#include "os/buffer.hpp"
#include "os/scratch.hpp"

namespace hotstart::torture {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr os::Duration kHang = 60s;

/// A process, in a group of its own with those that it forks. It dies with the supervisor.
class Process {
 public:
  Process() = default;
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    os::attempt([&] { kill(); });
  }

  void start(const std::function<int()>& body) {
    pid_ = ::fork();
    require(pid_ >= 0, "cannot fork");
    ::setpgid(pid_, pid_);
    if (pid_ > 0) return;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::_exit(body());
  }

  void signal(int number) const { ::kill(-pid_, number); }

  /// Throws if it had ended by itself.
  void kill() {
    if (pid_ <= 0) return;
    signal(SIGKILL);
    const int status = reap(0).value();
    require(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL,
            fmt::format("a process ended with status {:#x}", status));
  }

  std::optional<int> reap(int options) {
    int status = 0;
    if (::waitpid(pid_, &status, options) != pid_) return std::nullopt;
    pid_ = -1;
    return status;
  }

 private:
  pid_t pid_ = -1;
};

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

/// The regular files below a directory that others are changing.
void each_file(const std::string& directory,
               const std::function<void(const std::string&, const os::Status&)>& visit) {
  for (const std::string& name : os::list_directory(directory)) {
    const std::string path = directory + '/' + name;
    const os::Status found = os::link_status(path).value_or(os::Status{});
    if (found.is_directory()) each_file(path, visit);
    if (found.is_file()) visit(path, found);
  }
}

class Supervisor {
 public:
  explicit Supervisor(std::uint64_t seed) : random_(seed) {
    void* const pages =
        ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    campaign_ = {root_.path(), "redis://127.0.0.1:" + port_, new (pages) Board};
    take_over_seam(campaign_);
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
    fmt::print(
        "{} operations: {} hits, {} compiles, {} forks, {} failed system calls\n"
        "{} kills, {} freezes, {} power cuts, {} server restarts, {} damaged files\n"
        "largest size: {:.3f} of the budget\n",
        board().operations.load(), board().hits.load(), board().compiles.load(),
        board().forks.load(), board().injected.load(), kills_, freezes_, power_cuts_, restarts_ - 1,
        damaged_, static_cast<double>(largest_) / kBudget);
    require(largest_ <= kBudget + (kBudget / 10), "a cache outgrew its budget");
    require(largest_ > kBudget / 2, "no cache came near its budget");
  }

 private:
  [[nodiscard]] Board& board() const { return *campaign_.board; }
  static Host host_of(std::size_t slot) { return kHosts.at(slot % kHosts.size()); }
  /// These are never killed, so that a hang or a leak has time to show.
  static bool is_spared(std::size_t slot) { return slot < 2; }

  void start_worker(std::size_t slot) {
    for (std::size_t thread = 0; thread < kThreads; ++thread) {
      board().began.at((slot * kThreads) + thread) = os::monotonic_now();
    }
    workers_.at(slot).start(
        [&, seed = random_()] { return work(campaign_, host_of(slot), slot, seed); });
  }

  void restart_server() {
    server_.kill();
    server_.start([&] {
      ::execlp("redis-server", "redis-server", "--bind", "127.0.0.1", "--port", port_.c_str(),
               "--save", "", "--maxmemory", "64mb", "--maxmemory-policy", "allkeys-lru",
               "--logfile", "/dev/null", nullptr);
      std::perror("redis-server");
      return 1;
    });
    ++restarts_;
  }

  void strike() {
    const std::size_t slot = below(random_, kWorkers);
    const std::uint64_t choice = below(random_, 100);
    if (choice < 2) {
      restart_server();
    } else if (choice < 5) {
      cut_power();
    } else if (choice < 10) {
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
    each_file(campaign_.dir(Host::unsteady), [&](const std::string& path, const os::Status& file) {
      if (file.changed < since || below(random_, 2) == 0) return;
      fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
      fs::resize_file(path, below(random_, file.size + 1));
      if (below(random_, 2) == 0) fs::resize_file(path, file.size);
      ++damaged_;
    });
    for (std::size_t slot = 0; slot < kWorkers; ++slot) {
      if (host_of(slot) == Host::unsteady) start_worker(slot);
    }
    ++power_cuts_;
  }

  /// Not a mapped one: its holders would see the change, as docs/architecture.md says.
  void damage_an_entry() {
    const disk::Layout layout(campaign_.dir(kHosts.at(below(random_, kHosts.size()))), 0);
    const Key key("kernel", {{"number", below(random_, 500)}});
    const os::Fd file = os::open_existing(layout.path({key.digest()}));
    const std::uint64_t size = file ? file.status().size : 0;
    if (size == 0 || size >= os::Buffer::kLarge) return;
    file.write_at(below(random_, size), std::string(1, static_cast<char>(random_())));
    ++damaged_;
  }

  void require_progress() {
    for (const auto& began : board().began) {
      require(os::monotonic_now() - began.load() < kHang, "an operation hangs");
    }
    for (Process& worker : workers_) require(!worker.reap(WNOHANG), "a worker has failed");
  }

  /// With all workers frozen, since a walk would otherwise count an entry and its successor.
  void measure() {
    for (const Process& worker : workers_) worker.signal(SIGSTOP);
    for (const Host host : kHosts) {
      const disk::Layout layout(campaign_.dir(host), 0);
      std::uint64_t bytes = 0;
      for (unsigned shard = 0; shard < disk::kShards; ++shard) {
        each_file(layout.shard(shard), [&](auto& /*path*/, auto& file) { bytes += file.size; });
      }
      largest_ = std::max(largest_, bytes);
    }
    for (const Process& worker : workers_) worker.signal(SIGCONT);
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
    for (const Host host : kHosts) require_swept(host);
  }

  /// What killed processes left goes with ordinary use; on NFS, once it is an hour old.
  void require_swept(Host host) const {
    const disk::Layout layout(campaign_.dir(host), 0);
    const auto leftovers = [&] {
      std::vector<std::string> paths;
      for (const std::string& directory : {layout.temporaries(), layout.leases()}) {
        each_file(directory, [&](auto& path, auto& /*file*/) { paths.push_back(path); });
      }
      return paths;
    };
    for (auto before = leftovers(); !before.empty();) {
      for (const std::string& path : before) {
        if (host == Host::network) fs::last_write_time(path, fs::last_write_time(path) - 2h);
      }
      Cache({.dir = campaign_.dir(host), .remote = ""}).put(Key("last"), {});
      auto after = leftovers();
      require(after.size() < before.size(), "a file has leaked, such as " + before.front());
      before = std::move(after);
    }
  }

  std::mt19937_64 random_;
  os::ScratchDirectory root_;
  std::string port_ = std::to_string(free_port());
  Campaign campaign_;
  Process server_;
  std::array<Process, kWorkers> workers_;
  std::uint64_t kills_ = 0;
  std::uint64_t freezes_ = 0;
  std::uint64_t power_cuts_ = 0;
  std::uint64_t restarts_ = 0;
  std::uint64_t damaged_ = 0;
  std::uint64_t largest_ = 0;
};

}  // namespace
}  // namespace hotstart::torture

int main(int argc, char** argv) {
  try {
    hotstart::torture::require(argc == 4, "usage: torture SEED OPERATIONS KILLS");
    hotstart::torture::Supervisor(std::stoull(argv[1]))
        .run(std::stoull(argv[2]), std::stoull(argv[3]));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "the campaign has failed: {}\n", error.what());
    return 1;
  }
}
