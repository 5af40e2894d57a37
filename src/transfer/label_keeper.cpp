#include "transfer/label_keeper.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/parallel.hpp"
#include "base/os/thread.hpp"
#include "core/lease/await.hpp"
#include "insight/sinks/log.hpp"
#include "transfer/endpoints.hpp"

namespace hotstart::transfer {
namespace {

/// A server may never end, and other hosts start while it runs.
constexpr os::Duration kRecordInterval = std::chrono::seconds(15);

/// Each round of fetches takes a round trip, and each thread takes one of a server's connections.
std::size_t threads_to_fetch(std::size_t entries) {
  constexpr std::size_t kRounds = 3;
  return std::clamp<std::size_t>((entries + kRounds - 1) / kRounds, 8, 96);
}

/// The helper's side. `prefetch` and `record` run on different threads.
class LabelWork {
 public:
  LabelWork(const settings::Config& config, const std::string& name)
      : endpoints_(config, Endpoints::Use::prefetching), name_(name), blank_(name, config.salt) {}

  void prefetch() {
    const std::vector<Digest> keys = gather().keys();
    if (keys.empty()) return;
    // The ranks of one machine take turns, so the later ones find everything there.
    const auto turn = endpoints_.disk().request_lease(
        Sha256::of("prefetch " + wire::hex(wire::bytes_of(blank_.digest()))));
    lease::await(*turn, os::saturate(endpoints_.config().max_wait));
    os::in_parallel(keys.size(), threads_to_fetch(keys.size()), [&](std::size_t i) {
      if (has_room()) quietly([&] { fetch(keys[i]); });
    });
    // A fleet's would add up to more than a server allows, and a job may run for weeks.
    for (const Endpoints::Outside& source : endpoints_.outside()) {
      if (source.remote == nullptr) continue;
      quietly([&] { source.remote->with_store(&remote::Store::close_idle_connections); });
    }
    endpoints_.events().log(LogLevel::info, "prefetched {} of the {} entries of the label {}",
                            fetched_.load(), keys.size(), name_);
  }

  void record(const sinks::RunLog& run_log) {
    std::vector<Digest> keys;
    for (const sinks::RunEvent& event : run_log.events()) {
      // A wait names the key that was asked for, and what follows it the entry.
      using enum sinks::RunEvent::Kind;
      if (event.kind != wait && event.kind < bypass) keys.push_back(event.key);
    }
    Label used = blank_.with_only(keys);
    if (used.empty()) return;
    bool news = true;
    warning_of(endpoints_.disk(), [&] { news = endpoints_.store(used.blob()); });
    if (!remotes_lag_.exchange(false) && !news) return;

    Label all = blank_;
    quietly([&] { all = blank_.copy_in(endpoints_.local()); });
    all.absorb(used);
    // All at once, since the job's end waits for them.
    const entry::BlobPtr blob = all.blob();
    const std::span<const Endpoints::Outside> targets = endpoints_.outside();
    os::in_parallel(targets.size(), os::kNetworkThreads, [&](std::size_t i) {
      if (!is_writable(targets[i])) return;
      warning_of(*targets[i].tier, [&] { endpoints_.send(*targets[i].remote, blob); });
    });
  }

  /// For a prefetch, whose faults the job meets and reports itself if they matter.
  template <class F>
  void quietly(const F& work) const {
    try {
      work();
    } catch (const std::exception& error) {
      endpoints_.events().log(LogLevel::debug, "prefetch: {}", error.what());
    }
  }

 private:
  static bool is_writable(const Endpoints::Outside& tier) {
    return tier.remote != nullptr && tier.remote->writable();
  }

  template <class F>
  void warning_of(const entry::Tier& tier, const F& work) const {
    try {
      work();
    } catch (const std::exception& error) {
      endpoints_.events().warn_once("label " + tier.name(), "cannot record the label {} in {}: {}",
                                    name_, tier.name(), error.what());
    }
  }

  /// Every tier's copy as one, which the directory then has too. Empty if nothing could be fetched.
  Label gather() {
    const Label local = blank_.copy_in(endpoints_.local());
    Label all = local;
    bool any_to_fetch = false;
    for (const Endpoints::Outside& source : endpoints_.outside()) {
      quietly([&] {
        Label theirs = blank_.copy_in(*source.tier);
        any_to_fetch = any_to_fetch || !source.tier->serves_in_place();
        all.absorb(theirs);
        if (is_writable(source) && theirs.absorb(local)) remotes_lag_ = true;
      });
    }
    quietly([&] { endpoints_.store(all.blob()); });
    return any_to_fetch ? all : blank_;
  }

  /// A guess must not evict what the job is using.
  [[nodiscard]] bool has_room() const {
    return bytes_ < endpoints_.config().max_size / 2 &&
           fetched_ < endpoints_.config().max_entries / 2;
  }

  /// Many fetches are under way at once, so each asks again before it stores.
  [[nodiscard]] bool take_room(std::uint64_t size) {
    const std::lock_guard lock(room_mutex_);
    if (!has_room()) return false;
    ++fetched_;
    bytes_ += size;
    return true;
  }

  [[nodiscard]] bool is_here(const Digest& key) const {
    return os::status(endpoints_.disk().layout().path({key})).has_value();
  }

  void fetch(const Digest& key) {
    if (is_here(key)) return;
    const std::span<const Endpoints::Outside> sources = endpoints_.outside();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      entry::BlobPtr blob;
      quietly([&] { blob = sources[i].tier->get(key); });
      if (!blob) continue;
      // The job may have been quicker, and may even have stored a newer entry.
      if (sources[i].tier->serves_in_place() || is_here(key)) return;
      if (!take_room(blob->size())) return;
      endpoints_.store(blob);
      for (const Endpoints::Outside& nearer : sources.first(i))
        quietly([&] {
          if (nearer.tier->writable()) endpoints_.send(*nearer.tier, blob);
        });
      return;
    }
  }

  Endpoints endpoints_;
  std::string name_;
  Label blank_;
  /// Some writable remote lacks keys that the directory's copy has.
  std::atomic<bool> remotes_lag_{false};
  std::mutex room_mutex_;
  std::atomic<std::uint64_t> fetched_{0};
  std::atomic<std::uint64_t> bytes_{0};
};

void keep_label(const settings::Config& config, const std::string& label,
                const sinks::RunLog& run_log, const os::HelperProcess::AwaitEnd& await_end) {
  const auto work = std::make_shared<LabelWork>(config, label);
  work->quietly([&] { os::start_thread([work] { work->quietly([&] { work->prefetch(); }); }); });
  for (bool ended = false; !ended;) {
    ended = await_end(kRecordInterval);
    work->record(run_log);
  }
}

}  // namespace

LabelKeeper::LabelKeeper(const settings::Config& config, const std::string& label,
                         const sinks::RunLog& run_log)
    : config_(config) {
  if (config.readonly) return;
  const auto warn = [&](const std::exception& error) {
    sinks::Log(config.log)
        .write(LogLevel::warning, fmt::format("the label {} is not used: {}", label, error.what()));
  };
  try {
    helper_.emplace([&](const os::HelperProcess::AwaitEnd& await_end) {
      try {
        keep_label(config, label, run_log, await_end);
      } catch (const std::exception& error) {
        warn(error);
      }
    });
  } catch (const os::Error& error) {
    warn(error);
  }
}

void LabelKeeper::finish() {
  if (!helper_ || helper_->finish(os::saturate(config_.timeout))) return;
  sinks::Log(config_.log)
      .write(LogLevel::warning,
             "the label was not recorded everywhere within the timeout; "
             "`hotstart push` sends it");
}

}  // namespace hotstart::transfer
