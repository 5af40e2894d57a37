#include "remote/s3/s3_leases.hpp"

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
  using Dialect = S3Bucket::Dialect;

  struct Content {
    std::string text;
    /// The ETag, or Google's generation.
    std::string version;
  };

  GuardedObject(std::shared_ptr<const S3Bucket> bucket, std::string_view name, Dialect dialect)
      : bucket_(std::move(bucket)),
        path_(bucket_->path_of(lease_folder().append(name))),
        dialect_(dialect) {}

  [[nodiscard]] S3Bucket::Answer get() const { return bucket_->send({.url = path_}); }

  /// Over `version`, or where there is no object if that is empty.
  [[nodiscard]] S3Bucket::Answer put(std::string_view text, const std::string& version) const {
    std::string condition = version.empty() ? "If-None-Match: *" : "If-Match: " + version;
    if (dialect_ == Dialect::google) {
      condition = "x-goog-if-generation-match: " + (version.empty() ? "0" : version);
    }
    return bucket_->send({.method = "PUT", .url = path_, .headers = {condition}, .body = text},
                         dialect_);
  }

  /// Both parts are empty if there is no object.
  [[nodiscard]] Content read() const {
    S3Bucket::Answer answer = get();
    if (answer.absent()) return {};
    answer.require_success();
    return {std::move(answer.body), version_of(answer)};
  }

  /// Returns the new version, or nothing if the condition was false.
  [[nodiscard]] std::optional<std::string> write(std::string_view text,
                                                 const std::string& version) const {
    const S3Bucket::Answer answer = put(text, version);
    if (answer.status == 412 || answer.code == "NoSuchKey") return std::nullopt;
    answer.require_success();
    return version_of(answer);
  }

 private:
  [[nodiscard]] std::string version_of(const Response& response) const {
    return response.header(dialect_ == Dialect::google ? "x-goog-generation" : "etag");
  }

  std::shared_ptr<const S3Bucket> bucket_;
  std::string path_;
  Dialect dialect_;
};

/// The holder's side, which its heartbeats share.
class S3Holder {
 public:
  S3Holder(GuardedObject object, lease::HolderRecord record, std::string version)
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

class S3Lease final : public lease::Lease {
 public:
  S3Lease(GuardedObject object, os::Duration silence)
      : object_(std::move(object)),
        silence_(silence),
        record_(lease::HolderRecord::for_this_process(
            std::clamp(std::chrono::floor<std::chrono::milliseconds>(silence / kBeatsPerLease),
                       std::chrono::milliseconds(1), kLongestBeat))) {}
  S3Lease(const S3Lease&) = delete;
  S3Lease& operator=(const S3Lease&) = delete;

  ~S3Lease() override {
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
    held_ = std::make_shared<S3Holder>(object_, record_, version);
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
  std::shared_ptr<S3Holder> held_;
  std::optional<lease::Heartbeat> heartbeat_;
};

}  // namespace

// All hosts share one object, which a fit server lets nobody change. So nothing is left to remove.
S3Leases::Verdict S3Leases::examine() const {
  using Dialect = S3Bucket::Dialect;
  constexpr std::string_view kName = "probe";
  constexpr std::string_view kText = "Hotstart tests conditional writes on this object.\n";

  const auto does_not_know = [](const S3Bucket::Answer& answer) {
    return (answer.status == 400 || answer.status == 501) &&
           answer.fault->kind() == Fault::Kind::refused;
  };

  const GuardedObject plain(bucket_, kName, Dialect::amazon);
  S3Bucket::Answer found = plain.get();
  if (found.absent()) {
    const S3Bucket::Answer made = plain.put(kText, "");
    if (does_not_know(made)) return Verdict::unfit;
    if (made.status != 412) made.require_success();
    found = plain.get();
  }
  found.require_success();

  const bool google = !found.header("x-goog-generation").empty();
  const GuardedObject object(bucket_, kName, google ? Dialect::google : Dialect::amazon);
  for (const char* const version : {"", google ? "1" : R"("00000000000000000000000000000000")"}) {
    const S3Bucket::Answer answer = object.put(kText, version);
    if (answer.status == 412) continue;
    if (!does_not_know(answer)) answer.require_success();
    return Verdict::unfit;
  }
  return google ? Verdict::google : Verdict::amazon;
}

bool S3Leases::probe() {
  if (verdict_ == Verdict::unknown) verdict_ = examine();
  return verdict_ != Verdict::unfit;
}

std::unique_ptr<lease::Lease> S3Leases::request_lease(const Digest& key) const {
  const auto dialect =
      verdict_ == Verdict::google ? S3Bucket::Dialect::google : S3Bucket::Dialect::amazon;
  return std::make_unique<S3Lease>(GuardedObject(bucket_, wire::hex(wire::bytes_of(key)), dialect),
                                   silence_);
}

std::optional<std::vector<lease::Holding>> S3Leases::holdings() const {
  std::vector<lease::Holding> held;
  bucket_->list(lease_folder(), [&](std::string_view name, std::uint64_t size) {
    const auto key = wire::from_hex<Digest>(name.substr(name.rfind('/') + 1));
    if (!key || size <= kLongestFreeMark) return;
    const S3Bucket::Answer answer = bucket_->send({.url = bucket_->path_of(name)});
    if (!answer.absent()) answer.require_success();
    if (!lease::HolderRecord::parse(answer.body)) return;
    const std::chrono::seconds written(
        curl_getdate(answer.header("last-modified").c_str(), nullptr));
    const os::Duration silence = os::wall_now() - os::saturate(written);
    held.push_back({*key, answer.body, std::max(silence, os::Duration())});
  });
  return held;
}

}  // namespace hotstart::net
