#include "remote/bucket/bucket_leases.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "base/encoding/wire.hpp"
#include "base/os/file.hpp"
#include "base/os/fork.hpp"
#include "base/os/identity.hpp"
#include "core/lease/heartbeat.hpp"
#include "core/lease/record.hpp"
#include "remote/module/object_name.hpp"

namespace hotstart::net {
namespace {

/// `free <token>` has at most this many bytes, and a record has more.
constexpr std::uint64_t kLongestFreeMark = 26;

std::string lease_folder() { return "leases/" + format_namespace(); }

/// An object that is only written on condition.
class GuardedObject {
 public:
  GuardedObject(std::shared_ptr<const Bucket> bucket, std::string_view name)
      : bucket_(std::move(bucket)), name_(lease_folder().append(name)) {}

  /// All of it is empty if there is no object.
  [[nodiscard]] Bucket::Object read() const {
    return bucket_->read(name_).value_or(Bucket::Object{});
  }

  [[nodiscard]] std::optional<std::string> write(std::string_view text,
                                                 const std::string& version) const {
    return bucket_->write(name_, text, version);
  }

 private:
  std::shared_ptr<const Bucket> bucket_;
  std::string name_;
};

/// The holder's side, which its heartbeats share.
class BucketHolder {
 public:
  BucketHolder(GuardedObject object, lease::HolderRecord record, std::string version)
      : object_(std::move(object)), record_(std::move(record)), version_(std::move(version)) {}

  void renew(lease::KeyChain needs) {
    const std::lock_guard lock(mutex_);
    ++record_.beats;
    record_.needs = std::move(needs);
    replace(record_.encode());
  }

  void give_up() {
    const std::lock_guard lock(mutex_);
    const std::string text = fmt::format("free {}\n", record_.token);
    try {
      replace(text);
    } catch (const Fault& fault) {
      if (fault.kind() != Fault::Kind::transient) throw;
      os::sleep_for(std::chrono::seconds(1));  // Google and R2 take one write a second to a name.
      replace(text);
    }
    over_ = true;
  }

 private:
  void replace(std::string_view text) {
    if (over_) return;
    auto written = object_.write(text, version_);
    if (!written) {
      // What changed the object may be a write of ours whose answer never came.
      const auto found = object_.read();
      const auto holder = lease::HolderRecord::parse(found.text);
      over_ = !holder || holder->token != record_.token;
      if (!over_) written = object_.write(text, found.version);
    }
    if (written) version_ = std::move(*written);
  }

  // Held across requests, so it must not hold up a fork. A child never takes it.
  std::mutex mutex_;
  GuardedObject object_;
  lease::HolderRecord record_;
  std::string version_;
  bool over_ = false;
};

class BucketLease final : public lease::Lease {
 public:
  BucketLease(GuardedObject object, os::Duration silence)
      : object_(std::move(object)),
        silence_(silence),
        record_(lease::HolderRecord::for_this_process(
            std::clamp(std::chrono::floor<std::chrono::milliseconds>(silence / kBeatsPerLease),
                       std::chrono::milliseconds(1), kLongestBeat))) {}
  BucketLease(const BucketLease&) = delete;
  BucketLease& operator=(const BucketLease&) = delete;

  ~BucketLease() override {
    heartbeat_.reset();
    if (held_ && fork_generation_ == os::fork_generation()) {
      os::attempt([&] { held_->give_up(); });
    }
  }

  // It reads before it writes, as a read costs a twelfth as much and is not rationed.
  Poll poll() override {
    if (held_) return Poll::acquired;
    const auto before = holder_;
    if (look()) return Poll::acquired;
    if (holder_ && is_alive()) {
      return before && before->token == holder_->token ? Poll::busy : Poll::changed_hands;
    }
    // Most waiters now find the entry, and never write.
    if (before && !holder_) return Poll::changed_hands;
    return take() ? Poll::acquired : Poll::changed_hands;
  }

  [[nodiscard]] std::optional<lease::HolderRecord> holder_record() const override {
    return holder_;
  }

  /// An eighth of the time so far, spread out. A thousand waiters start below S3's 5,500 reads a
  /// second, and settle at 200.
  [[nodiscard]] os::Duration poll_interval(os::Duration waited) const override {
    const auto mean = std::clamp<os::Duration>(waited / 8, std::chrono::milliseconds(250),
                                               std::chrono::seconds(5));
    return mean * static_cast<int>(75 + (os::random_number() % 51)) / 100;
  }

 private:
  static constexpr int kBeatsPerLease = 4;
  static constexpr std::chrono::milliseconds kLongestBeat = std::chrono::seconds(30);
  static constexpr int kMostVainTakes = 3;

  /// True if the record there is ours, from a write whose answer never came.
  bool look() {
    auto found = object_.read();
    holder_ = lease::HolderRecord::parse(found.text);
    if (found.version != version_) {
      version_ = std::move(found.version);
      last_change_ = os::monotonic_now();
      vain_takes_ = 0;
    }
    if (holder_ && holder_->token == record_.token) hold(version_);
    return held_ != nullptr;
  }

  /// A holder with a longer `lease` setting than ours is judged by its own.
  [[nodiscard]] bool is_alive() const {
    const os::Duration its_silence = kBeatsPerLease * std::min(holder_->interval, kLongestBeat);
    return !holder_->known_dead() &&
           os::monotonic_now() - last_change_ <= std::max(silence_, its_silence);
  }

  bool take() {
    try {
      if (const auto version = object_.write(record_.encode(), version_)) hold(*version);
    } catch (const Fault& fault) {
      if (fault.kind() == Fault::Kind::refused || !look()) throw;
    }
    if (!held_ && ++vain_takes_ == kMostVainTakes) {
      throw Fault(Fault::Kind::refused,
                  "cannot take a lease: the server refuses conditions that are true");
    }
    return held_ != nullptr;
  }

  void hold(const std::string& version) {
    fork_generation_ = os::fork_generation();
    held_ = std::make_shared<BucketHolder>(object_, record_, version);
    heartbeat_
        .emplace(record_.interval, [held = held_, needs = needs()] { held->renew(needs->get()); })
        .follow(*needs());
  }

  GuardedObject object_;
  os::Duration silence_;
  lease::HolderRecord record_;

  std::optional<lease::HolderRecord> holder_;
  std::string version_;
  os::Duration last_change_ = os::monotonic_now();
  int vain_takes_ = 0;

  std::uint64_t fork_generation_ = 0;
  std::shared_ptr<BucketHolder> held_;
  std::optional<lease::Heartbeat> heartbeat_;
};

}  // namespace

// All hosts share one object, which a fit server lets nobody change. So nothing is left to remove.
bool BucketLeases::refuses_false_conditions() const {
  constexpr std::string_view kText = "Hotstart tests conditional writes on this object.\n";
  const GuardedObject object(bucket_, "probe");
  try {
    if (object.read().text.empty()) {
      static_cast<void>(object.write(kText, ""));  // Another host may be first.
      if (object.read().text.empty()) {
        throw Fault(Fault::Kind::refused, "cannot read back the object that probes leases");
      }
    }
    return !object.write(kText, "") && !object.write(kText, bucket_->false_version());
  } catch (const UnknownCondition&) {
    return false;
  }
}

bool BucketLeases::probe() {
  if (verdict_ == Verdict::unknown) {
    verdict_ =
        !bucket_->needs_probe() || refuses_false_conditions() ? Verdict::fit : Verdict::unfit;
  }
  return verdict_ == Verdict::fit;
}

std::unique_ptr<lease::Lease> BucketLeases::request_lease(const Digest& key) const {
  return std::make_unique<BucketLease>(GuardedObject(bucket_, wire::hex(wire::bytes_of(key))),
                                       silence_);
}

std::optional<std::vector<lease::Holding>> BucketLeases::holdings() const {
  std::vector<lease::Holding> held;
  bucket_->list(lease_folder(), [&](std::string_view name, std::uint64_t size) {
    const auto key = wire::from_hex<Digest>(name.substr(name.rfind('/') + 1));
    if (!key || size <= kLongestFreeMark) return;
    const auto found = bucket_->read(name);
    if (!found || !lease::HolderRecord::parse(found->text)) return;
    const std::chrono::seconds written(curl_getdate(found->last_modified.c_str(), nullptr));
    const os::Duration silence = os::wall_now() - os::saturate(written);
    held.push_back({*key, found->text, std::max(silence, os::Duration())});
  });
  return held;
}

}  // namespace hotstart::net
