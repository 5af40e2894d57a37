// Each system call of a publish, a lease and an eviction goes wrong in turn, in a process of its
// own. Another process then has to find the directory in working order.

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include "base/os/buffer.hpp"
#include "core/disk/lease_files.hpp"
#include "process.hpp"
#include "seam.hpp"

namespace hotstart::torture {
namespace {

constexpr std::uint64_t kSmallBudget = 100'000;
/// Three fit in the small budget.
constexpr std::size_t kFillerSize = 32'000;

struct Scenario {
  enum class Start : std::uint8_t { used, full, damaged_entry, dead_holder, live_holder };

  std::string_view name;
  Start start = Start::used;
  std::size_t size = 6000;
  /// Enough to be synced.
  bool costly = false;

  [[nodiscard]] bool is_large() const { return size >= os::Buffer::kLarge; }
};

constexpr auto kScenarios = std::to_array<Scenario>({
    {.name = "a synced publish", .costly = true},
    {.name = "a large publish", .size = os::Buffer::kLarge},
    {.name = "a publish over a damaged entry", .start = Scenario::Start::damaged_entry},
    {.name = "an eviction", .start = Scenario::Start::full},
    {.name = "the takeover of a lease", .start = Scenario::Start::dead_holder},
    {.name = "a request for a held lease", .start = Scenario::Start::live_holder},
});

struct Mishap {
  enum class Kind : std::uint8_t { error, lasting_error, kill, cut_to_nothing, cut_to_zeros };

  std::string_view name;
  Kind kind = Kind::error;
  int error = 0;

  [[nodiscard]] bool is_fatal() const { return error == 0; }
  [[nodiscard]] bool cuts_power() const { return is_fatal() && kind != Kind::kill; }
};

constexpr auto kMishaps = std::to_array<Mishap>({
    {.name = "EIO", .error = EIO},
    {.name = "ESTALE", .error = ESTALE},
    {.name = "EACCES", .error = EACCES},
    {.name = "ENOSPC from then on", .kind = Mishap::Kind::lasting_error, .error = ENOSPC},
    {.name = "a kill", .kind = Mishap::Kind::kill},
    {.name = "a power cut that empties files", .kind = Mishap::Kind::cut_to_nothing},
    {.name = "a power cut that leaves zeros", .kind = Mishap::Kind::cut_to_zeros},
});

/// What the process that meets a mishap leaves for its parent.
struct Log {
  std::uint64_t calls = 0;
  std::optional<os::Call> struck;
  os::Status synced;
};

class Trial {
 public:
  Trial(const Site& site, Host host, const Scenario& scenario, Log& log)
      : site_(site), host_(host), scenario_(scenario), log_(log), code_(scenario.size, 'c') {}

  /// False if it made fewer calls than `doomed`, so that nothing went wrong.
  bool run(const Mishap& mishap, std::uint64_t doomed) {
    try {
      log_ = {};
      prepare();
      in_process([&] { suffer(mishap, doomed); });
      if (log_.struck && mishap.cuts_power()) drop_unsynced_data(mishap);
      in_process([&] { recover(mishap); });
    } catch (const std::exception& error) {
      require(false,
              fmt::format("{} at call {} of {} on {}: {}", mishap.name, doomed, scenario_.name,
                          host_ == Host::network ? "NFS" : "a local disk", error.what()));
    }
    return log_.struck.has_value();
  }

 private:
  using Start = Scenario::Start;

  static void in_process(const std::function<void()>& body) {
    Process process;
    process.start([&] {
      ::alarm(kHang / 1s);
      body();
    });
    const int status = process.reap(0).value();
    require(!WIFSIGNALED(status) || WTERMSIG(status) != SIGALRM, "it hangs");
    require(status == 0, fmt::format("a process ended with status {:#x}", status));
  }

  [[nodiscard]] Cache open() const {
    return Cache({.dir = site_.dir(host_),
                  .max_size = scenario_.start == Start::full ? kSmallBudget : 1 << 30,
                  .memory_size = 0,
                  .lease = 5ms});
  }

  [[nodiscard]] std::string entry_path() const { return site_.layout(host_).path({key_.digest()}); }

  [[nodiscard]] Files result() const {
    return Files{{"code", code_}}.compile_time(scenario_.costly ? 1min : 1s);
  }

  static Entry put_filler(Cache& cache, int number, std::size_t size) {
    return cache.put(Key("filler", {{"number", number}}), {{"code", std::string(size, 'f')}});
  }

  [[nodiscard]] std::unique_ptr<lease::Lease> take_lease() const {
    // Short, since a waiter sits out three beats of a holder whose record a power cut has garbled.
    auto lease = disk::LeaseFiles(site_.layout(host_), 300ms).request_lease(key_.digest());
    require(lease->poll() == lease::Lease::Poll::acquired, "a free lease was refused");
    return lease;
  }

  void prepare() {
    os::remove_tree(site_.dir(host_));
    Cache cache = open();
    if (scenario_.start == Start::full) {
      // On a local disk its member's file takes the other half.
      static_cast<void>(put_filler(cache, 0, kFillerSize / 2).path("code"));
      if (host_ == Host::network) put_filler(cache, 1, kFillerSize / 2);
      for (const int number : {2, 3}) put_filler(cache, number, kFillerSize);
    } else if (scenario_.start == Start::damaged_entry) {
      static_cast<void>(cache.put(key_, result()).path("code"));
      const os::Fd file = os::open_existing(entry_path());
      file.write_at(file.status().size - 100, "damage");
    } else {
      put_filler(cache, 0, 1);
    }
    if (scenario_.start == Start::dead_holder) {
      in_process([&] {
        const auto lease = take_lease();
        ::_exit(0);
      });
    }
    // What is written from here on can be told by its time.
    each_file(site_.dir(host_), [](const std::string& path, auto& /*file*/) {
      fs::last_write_time(path, fs::file_time_type::clock::now() - 10min);
    });
  }

  int strike(os::Call call, const Mishap& mishap, std::uint64_t doomed) {
    if (log_.calls++ == doomed) {
      log_.struck = call;
      if (mishap.is_fatal()) ::_exit(0);
      return mishap.error;
    }
    if (log_.struck && mishap.kind == Mishap::Kind::lasting_error) return mishap.error;
    if (call == os::Call::sync) {
      each_file(site_.layout(host_).temporaries(), [&](auto&, auto& file) { log_.synced = file; });
    }
    return 0;
  }

  void suffer(const Mishap& mishap, std::uint64_t doomed) {
    const std::size_t descriptors = open_descriptors();
    const std::vector<std::string> inherited = leftovers(site_, host_);
    {
      const auto held = scenario_.start == Start::live_holder ? take_lease() : nullptr;
      Cache cache = open();
      saboteur = [&](os::Call call) { return strike(call, mishap, doomed); };
      const Options options{.max_wait = held ? std::optional(0ms) : std::nullopt};
      const Entry entry = cache.get_or_compile(key_, [&] { return result(); }, options);
      require(entry.text("code") == code_, "an entry has a wrong byte");
      // With no write at all, no file can be given, and `path` says so.
      if (mishap.kind != Mishap::Kind::lasting_error) require_file_of(entry);
    }
    saboteur = {};
    require_descriptors(descriptors);
    for (const std::string& path : leftovers(site_, host_)) {
      require(std::ranges::count(inherited, path) > 0 || may_stay(path, mishap),
              "a file has leaked: " + path);
    }
  }

  /// Whether the mishap may have struck that file's very removal, which leaves it to a sweep.
  [[nodiscard]] bool may_stay(const std::string& path, const Mishap& mishap) const {
    if (!log_.struck) return false;
    if (mishap.kind == Mishap::Kind::lasting_error || log_.struck == os::Call::unlink) return true;
    // It means that another process has the lock, such as one that sweeps.
    if (log_.struck == os::Call::lock && mishap.error == EACCES) return true;
    if (path.starts_with(site_.layout(host_).leases())) return log_.struck == os::Call::stat;
    return path.starts_with(site_.scratch().native());
  }

  void require_file_of(const Entry& entry) const {
    if (scenario_.is_large()) return;  // It makes the same calls as a small one's, slowly.
    const fs::path path = entry.path("code");
    require(unharmed([&] { return os::read_file(path); }) == code_,
            "a member's file has a wrong byte");
  }

  /// Names and sizes reach the disk before data does.
  void drop_unsynced_data(const Mishap& mishap) const {
    each_file(site_.dir(host_), [&](const std::string& path, const os::Status& file) {
      const bool is_synced = file.same_file(log_.synced) && file.size == log_.synced.size;
      if (is_synced || os::wall_now() - file.modified > 5min) return;
      fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
      const bool keeps_size = mishap.kind == Mishap::Kind::cut_to_zeros;
      fs::resize_file(path, keeps_size ? file.size / 2 : 0);
      if (keeps_size) fs::resize_file(path, file.size);
    });
  }

  void recover(const Mishap& mishap) const {
    const bool may_be_damaged = log_.struck && (scenario_.start == Start::damaged_entry ||
                                                (mishap.cuts_power() && !scenario_.costly));
    const bool must_hit = !log_.struck || (os::status(entry_path()) && !may_be_damaged);
    Cache cache = open();
    const Entry entry = cache.get_or_compile(key_, [&] {
      require(!must_hit, "an entry was published, and is not whole");
      return result();
    });
    require(entry.text("code") == code_, "an entry has a wrong byte");
    require(cache.get(key_).has_value(), "the cache no longer stores");
    if (host_ != Host::network) require_file_of(entry);
    if (scenario_.start == Start::full) {
      put_filler(cache, 4, kFillerSize);
      require(size_of(site_, host_) <= kSmallBudget + (kSmallBudget / 10),
              "a cache outgrew its budget");
    }
    require_swept(site_, host_);
  }

  const Site& site_;
  Host host_;
  const Scenario& scenario_;
  Log& log_;
  Key key_{"kernel"};
  std::string code_;
};

}  // namespace

void fail_each_call(const Site& site, std::uint64_t seed, std::uint64_t stride) {
  Log& log = make_shared_with_children<Log>();
  std::uint64_t calls = 0;
  std::uint64_t mishaps = 0;
  for (const Host host : {Host::local, Host::network}) {
    for (const Scenario& scenario : kScenarios) {
      if (scenario.is_large() && host == Host::network) continue;  // Slow, and no different.
      Trial trial(site, host, scenario, log);
      std::uint64_t call = 0;
      for (; trial.run(kMishaps[0], call); ++call) {
        for (std::size_t i = 1; i < kMishaps.size(); ++i) {
          if ((seed + call + i) % stride == 0 && trial.run(kMishaps.at(i), call)) ++mishaps;
        }
      }
      require(call > 0, "the seam sees no call");
      calls += call;
    }
    os::remove_tree(site.dir(host));
  }
  fmt::print("{} system calls failed in turn, and met {} other mishaps\n", calls, mishaps);
}

}  // namespace hotstart::torture
