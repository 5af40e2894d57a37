#include "core/cache/fleet.hpp"

#include <chrono>
#include <optional>
#include <utility>

#include "core/entry/fault.hpp"
#include "core/entry/interruption.hpp"
#include "core/entry/variants.hpp"

namespace hotstart::detail {
namespace {

/// A try that fails sooner than this is worth repeating in every run.
constexpr os::Duration kQuickFailure = std::chrono::seconds(1);

}  // namespace

struct Fleet::Target {
  std::shared_ptr<entry::Tier> remote;
  /// Among all remotes.
  std::size_t position;
  std::optional<Unsent> unsent;
  std::shared_ptr<const events::Stream> events;
  os::Duration for_sets;

  enum class Outcome : std::uint8_t { sent, passed_over, failed };

  /// `send` returns whether it sent the entry of `key`. Only a failure leaves that for later.
  template <class F>
  Outcome settle(const Digest& key, F send) const {
    Outcome outcome = Outcome::passed_over;
    try {
      if (send()) outcome = Outcome::sent;
    } catch (const std::exception& error) {
      events->report(remote->name(), error);
      const auto* const fault = dynamic_cast<const Fault*>(&error);
      if (fault == nullptr || fault->kind() != Fault::Kind::too_large) {
        return Outcome::failed;
      }
    }
    if (unsent) unsent->remove(key);
    return outcome;
  }

  void announce(const entry::Blob& blob) const {
    events->emit({.kind = events::Event::Kind::stored,
                  .entry = &blob,
                  .tier = remote->kind(),
                  .place = remote.get()});
  }

  /// False at the first failure. What the remote has by now may be newer, and stays.
  bool resend(disk::DiskTier& disk, const std::vector<Digest>& keys) const {
    for (const Digest& key : keys) {
      entry::BlobPtr blob;
      const Outcome outcome = settle(key, [&] {
        blob = disk.get_intact(key);
        if (!blob) return false;
        const bool is_missing = !remote->contains(key);
        if (is_missing) remote->put(blob);
        list_in(*remote, blob, for_sets);
        return is_missing;
      });
      if (outcome == Outcome::failed) return false;
      if (outcome == Outcome::sent) announce(*blob);
    }
    return true;
  }
};

Fleet::Fleet(std::shared_ptr<const events::Stream> events, std::shared_ptr<disk::DiskTier> disk,
             os::Duration for_uploads, os::Duration for_sets)
    : events_(std::move(events)),
      for_sets_(for_sets),
      disk_(std::move(disk)),
      uploads_(for_uploads, [stream = events_](std::size_t left) {
        stream->log(LogLevel::warning,
                    "closing with {} upload(s) unfinished; the next run sends them", left);
      }) {}

void Fleet::add(std::shared_ptr<entry::Tier> remote) {
  if (remote->writable()) {
    std::optional<Unsent> unsent;
    if (disk_ && disk_->layout().writable()) {
      unsent.emplace(disk_->layout(), remote->name());
      must_resume_ = true;
    }
    targets_.push_back(std::make_shared<const Target>(
        Target{remote, remotes_.size(), unsent, events_, for_sets_}));
  }
  remotes_.push_back(std::move(remote));
}

LeaseRequest Fleet::request_lease(const Digest& key) {
  for (const auto& remote : remotes_) {
    try {
      if (auto lease = remote->request_lease(key)) return {std::move(lease), remote->name()};
    } catch (const Fault& fault) {
      Interruption::rethrow();
      events_->report(remote->name(), fault);
    }
  }
  return {};
}

void Fleet::upload(const entry::BlobPtr& blob, std::size_t count,
                   std::unique_ptr<lease::Lease> lease) {
  const Digest& key = blob->header().key;
  auto targets = targets_;
  std::erase_if(targets, [&](const auto& target) { return target->position >= count; });
  if (targets.empty()) return;
  for (const auto& target : targets) {
    if (target->unsent) target->unsent->add(key);
  }
  auto send = [blob, targets = std::move(targets),
               held = std::shared_ptr<lease::Lease>(std::move(lease))]() mutable {
    std::vector<const Target*> written;
    for (const auto& target : targets) {
      const auto put = [&] {
        store_in(*target->remote, blob, target->for_sets);
        return true;
      };
      if (target->settle(blob->header().key, put) == Target::Outcome::sent) {
        written.push_back(target.get());
      }
    }
    held.reset();
    for (const Target* const target : written) target->announce(*blob);
  };
  if (!uploads_.add(key, blob->maps_file() ? 0 : blob->size(), std::move(send))) {
    events_->warn_once("backlog", "uploads cannot keep up, so some are left for the next run");
  }
}

// One job for each remote, so that this process's own uploads, which hold leases, do not queue.
void Fleet::resend() {
  for (const auto& target : targets_) {
    std::vector<Digest> keys = target->unsent->take();
    if (keys.empty()) continue;
    uploads_.add({}, 0, [target, disk = disk_, keys = std::move(keys)] {
      const os::Duration start = os::monotonic_now();
      if (target->resend(*disk, keys) || os::monotonic_now() - start < kQuickFailure) {
        target->unsent->resume();
      }
    });
  }
}

}  // namespace hotstart::detail
