#include "cache/fleet.hpp"

#include <chrono>
#include <optional>
#include <utility>

#include "cache/amend.hpp"
#include "remote/interruption.hpp"

namespace hotstart::detail {
namespace {

/// A try that fails sooner than this is worth repeating in every run.
constexpr os::Duration kQuickFailure = std::chrono::seconds(1);

}  // namespace

struct Fleet::Target {
  std::shared_ptr<remote::Remote> remote;
  /// Among all remotes.
  std::size_t position;
  std::optional<Unsent> unsent;
  std::shared_ptr<Witness> witness;

  enum class Outcome : std::uint8_t { sent, passed_over, failed };

  /// `send` returns whether it sent the entry of `key`. Only a failure leaves that for later.
  template <class F>
  Outcome settle(const Digest& key, F send) const {
    Outcome outcome = Outcome::passed_over;
    try {
      if (send()) outcome = Outcome::sent;
    } catch (const std::exception& error) {
      witness->report(remote->name(), error);
      const auto* const fault = dynamic_cast<const remote::Fault*>(&error);
      if (fault == nullptr || fault->kind() != remote::Fault::Kind::too_large) {
        return Outcome::failed;
      }
    }
    if (unsent) unsent->remove(key);
    return outcome;
  }

  void announce(const entry::Image& image) const {
    witness->counters.add({key::adapter_of(image.head().key_record), disk::TierKind::remote},
                          disk::Counter::bytes_written, image.bytes().size());
    remote->announce(image.head());
    witness->counters.flush_if_due();
  }

  /// False at the first failure. What the remote has by now may be newer, and stays.
  bool resend(disk::DiskTier& disk, const std::vector<Digest>& keys) const {
    for (const Digest& key : keys) {
      entry::ImagePtr image;
      const Outcome outcome = settle(key, [&] {
        if (!remote->contains(key)) image = get_intact(disk, key);
        if (image) remote->put(image);
        return image != nullptr;
      });
      if (outcome == Outcome::failed) return false;
      if (outcome == Outcome::sent) announce(*image);
    }
    return true;
  }
};

Fleet::Fleet(std::shared_ptr<Witness> witness, std::shared_ptr<disk::DiskTier> disk,
             os::Duration patience)
    : witness_(std::move(witness)),
      disk_(std::move(disk)),
      uploads_(patience, [witness = witness_](std::size_t left) {
        witness->logger.log(LogLevel::warning,
                            "closing with {} upload(s) unfinished; the next run sends them", left);
      }) {}

void Fleet::add(std::shared_ptr<remote::Remote> remote) {
  if (remote->writable()) {
    std::optional<Unsent> unsent;
    if (disk_ && disk_->layout().writable()) {
      unsent.emplace(disk_->layout(), remote->name());
      must_resume_ = true;
    }
    targets_.push_back(
        std::make_shared<const Target>(Target{remote, remotes_.size(), unsent, witness_}));
  }
  remotes_.push_back(std::move(remote));
}

Bid Fleet::bid(const Digest& key) {
  for (const auto& remote : remotes_) {
    try {
      if (auto lease = remote->bid(key)) return {std::move(lease), remote->name()};
    } catch (const remote::Fault& fault) {
      remote::Interruption::rethrow();
      witness_->report(remote->name(), fault);
    }
  }
  return {};
}

void Fleet::upload(const entry::ImagePtr& image, std::size_t count,
                   std::unique_ptr<lease::Lease> lease) {
  const Digest& key = image->header().key;
  auto targets = targets_;
  std::erase_if(targets, [&](const auto& target) { return target->position >= count; });
  if (targets.empty()) return;
  for (const auto& target : targets) {
    if (target->unsent) target->unsent->add(key);
  }
  auto send = [image, targets = std::move(targets),
               held = std::shared_ptr<lease::Lease>(std::move(lease))]() mutable {
    std::vector<const Target*> written;
    for (const auto& target : targets) {
      const auto put = [&] {
        target->remote->put(image);
        return true;
      };
      if (target->settle(image->header().key, put) == Target::Outcome::sent) {
        written.push_back(target.get());
      }
    }
    held.reset();
    for (const Target* const target : written) target->announce(*image);
  };
  if (!uploads_.add(key, image->maps_file() ? 0 : image->bytes().size(), std::move(send))) {
    witness_->logger.warn_once("backlog",
                               "uploads cannot keep up, so some are left for the next run");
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
