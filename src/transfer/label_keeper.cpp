#include "transfer/label_keeper.hpp"

#include <atomic>
#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "encoding/sha256.hpp"
#include "encoding/wire.hpp"
#include "lease/await.hpp"
#include "os/parallel.hpp"
#include "os/thread.hpp"
#include "transfer/site.hpp"

namespace hotstart::transfer {
namespace {

/// A server may never end, and other hosts start while it runs.
constexpr os::Duration kRecordInterval = std::chrono::seconds(15);

/// The companion's side. `prefetch` and `record` run on different threads.
class LabelWork {
 public:
  LabelWork(const settings::Config& config, const std::string& name)
      : site_(config, Site::Use::prefetching), name_(name), blank_(name, config.salt) {}

  void prefetch() {
    const std::vector<Digest> keys = gather().keys();
    if (keys.empty()) return;
    // The ranks of one machine take turns, so the later ones find everything there.
    const auto turn =
        site_.bid(Sha256::of("prefetch " + wire::hex(wire::bytes_of(blank_.digest()))));
    lease::await(*turn, os::saturate(site_.config().max_wait));
    os::in_parallel(keys.size(), os::kNetworkThreads, [&](std::size_t i) {
      if (has_room()) quietly([&] { fetch(keys[i]); });
    });
    site_.logger().log(LogLevel::info, "prefetched {} of the {} entries of the label {}",
                       fetched_.load(), keys.size(), name_);
  }

  void record(const os::RunTally& tally) {
    std::vector<Digest> keys;
    for (const os::RunEvent& event : tally.events()) keys.push_back(event.key);
    Label used = blank_.with_only(keys);
    if (used.empty()) return;
    bool news = true;
    warning_of(site_.disk(), [&] { news = site_.merge_here(used.image()); });
    if (!remotes_lag_.exchange(false) && !news) return;

    Label all = blank_;
    quietly([&] { all = blank_.copy_in(site_.local()); });
    all.absorb(used);
    // All at once, since the job's end waits for them.
    const entry::ImagePtr image = all.image();
    const std::span<const Site::Outside> targets = site_.outside();
    os::in_parallel(targets.size(), os::kNetworkThreads, [&](std::size_t i) {
      if (!is_writable(targets[i])) return;
      warning_of(*targets[i].tier, [&] { site_.merge_into(*targets[i].remote, image); });
    });
  }

  /// For a prefetch, whose faults the job meets and reports itself if they matter.
  template <class F>
  void quietly(const F& work) const {
    try {
      work();
    } catch (const std::exception& error) {
      site_.logger().log(LogLevel::debug, "prefetch: {}", error.what());
    }
  }

 private:
  static bool is_writable(const Site::Outside& tier) {
    return tier.remote != nullptr && tier.remote->writable();
  }

  template <class F>
  void warning_of(const entry::Tier& tier, const F& work) const {
    try {
      work();
    } catch (const std::exception& error) {
      site_.logger().warn_once("label " + tier.name(), "cannot record the label {} in {}: {}",
                               name_, tier.name(), error.what());
    }
  }

  /// Every tier's copy as one, which the directory then has too. Empty if nothing could be fetched.
  Label gather() {
    const Label local = blank_.copy_in(site_.local());
    Label all = local;
    bool any_to_fetch = false;
    for (const Site::Outside& source : site_.outside()) {
      quietly([&] {
        Label theirs = blank_.copy_in(*source.tier);
        any_to_fetch = any_to_fetch || !source.tier->serves_in_place();
        all.absorb(theirs);
        if (is_writable(source) && theirs.absorb(local)) remotes_lag_ = true;
      });
    }
    quietly([&] { site_.merge_here(all.image()); });
    return any_to_fetch ? all : blank_;
  }

  /// A guess must not evict what the job is using.
  [[nodiscard]] bool has_room() const {
    return bytes_ < site_.config().max_size / 2 && fetched_ < site_.config().max_entries / 2;
  }

  [[nodiscard]] bool is_here(const Digest& key) const {
    return os::status(site_.disk().layout().path({key})).has_value();
  }

  void fetch(const Digest& key) {
    if (is_here(key)) return;
    const std::span<const Site::Outside> sources = site_.outside();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      entry::ImagePtr image;
      quietly([&] { image = sources[i].tier->get(key); });
      if (!image) continue;
      // The job may have been quicker, and may even have stored a newer entry.
      if (sources[i].tier->serves_in_place() || is_here(key)) return;
      site_.store(image);
      ++fetched_;
      bytes_ += image->bytes().size();
      for (const Site::Outside& nearer : sources.first(i))
        quietly([&] { nearer.tier->put(image); });
      return;
    }
  }

  Site site_;
  std::string name_;
  Label blank_;
  /// Some writable remote lacks keys that the directory's copy has.
  std::atomic<bool> remotes_lag_{false};
  std::atomic<std::uint64_t> fetched_{0};
  std::atomic<std::uint64_t> bytes_{0};
};

void keep_label(const settings::Config& config, const std::string& label, const os::RunTally& tally,
                const os::Companion::AwaitEnd& await_end) {
  const auto work = std::make_shared<LabelWork>(config, label);
  work->quietly([&] { os::start_thread([work] { work->quietly([&] { work->prefetch(); }); }); });
  for (bool ended = false; !ended;) {
    ended = await_end(kRecordInterval);
    work->record(tally);
  }
}

}  // namespace

LabelKeeper::LabelKeeper(const settings::Config& config, const std::string& label,
                         const os::RunTally& tally)
    : config_(config) {
  if (config.readonly) return;
  const auto warn = [&](const std::exception& error) {
    detail::Logger(config.log)
        .log(LogLevel::warning, "the label {} is not used: {}", label, error.what());
  };
  try {
    companion_.emplace([&](const os::Companion::AwaitEnd& await_end) {
      try {
        keep_label(config, label, tally, await_end);
      } catch (const std::exception& error) {
        warn(error);
      }
    });
  } catch (const os::Error& error) {
    warn(error);
  }
}

void LabelKeeper::finish() {
  if (!companion_ || companion_->finish(os::saturate(config_.timeout))) return;
  detail::Logger(config_.log)
      .log(LogLevel::warning,
           "the label was not recorded everywhere within the timeout; "
           "`hotstart push` sends it");
}

}  // namespace hotstart::transfer
