#include "remote/redis/leases.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <string>

#include "base/os/file.hpp"
#include "base/os/fork.hpp"
#include "core/lease/heartbeat.hpp"
#include "core/lease/record.hpp"

namespace hotstart::net::redis {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

// Arguments: our record, its life in milliseconds, a record whose holder is dead, and how ours
// starts. Returns the holder's record, or nil if the lease is now ours. What would never expire is
// not a lease.
constexpr std::string_view kTake = R"(
local held = redis.pcall('GET', KEYS[1])
if type(held) == 'string' and string.sub(held, 1, #ARGV[4]) ~= ARGV[4] and held ~= ARGV[3] and
    redis.call('PTTL', KEYS[1]) >= 0 then
  return string.sub(held, 1, 512)
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]))";

// Argument: how our record starts. Waiters are also told if the server had dropped the lease.
constexpr std::string_view kRelease = R"(
local held = redis.call('GET', KEYS[1])
if held and string.sub(held, 1, #ARGV[1]) ~= ARGV[1] then return end
redis.call('DEL', KEYS[1])
redis.pcall('PUBLISH', KEYS[1], ''))";

constexpr std::string_view kLeaseSuffix = ":lease";
constexpr milliseconds kLongestHeartbeatInterval = 5s;
/// More than this many messages before the end of a subscription make a new connection cheaper.
constexpr int kMessagesToSkip = 16;

/// What a lease shares with its heartbeat.
class LeaseRequest {
 public:
  LeaseRequest(std::shared_ptr<Client> client, Name name, os::Duration silence)
      : client_(std::move(client)),
        name_(std::move(name)),
        life_(std::max(std::chrono::floor<milliseconds>(silence), 1ms)),
        record_(lease::HolderRecord::for_this_process(interval())),
        start_(record_.encode()) {
    start_.pop_back();  // The line's end, before which its needs go.
  }

  [[nodiscard]] Client& client() const noexcept { return *client_; }
  [[nodiscard]] const Name& name() const noexcept { return name_; }
  [[nodiscard]] milliseconds interval() const {
    return std::clamp(life_ / 6, 1ms, kLongestHeartbeatInterval);
  }

  /// Nothing if the lease is now ours, else its holder's record.
  [[nodiscard]] std::optional<std::string> take(std::string_view dead = {},
                                                lease::KeyChain needs = {}) const {
    lease::HolderRecord record = record_;
    record.needs = std::move(needs);
    Reply held = client_->call(name_.slot, {"EVAL", kTake, "1", name_.text, record.encode(),
                                            std::to_string(life_.count()), dead, start_});
    return held.type == Reply::Type::nil ? std::nullopt : std::optional(std::move(held.text));
  }

  void beat(lease::KeyChain needs) {
    if (released_ || client_->silent()) return;
    // A beat that overlapped the release has put the lease back.
    if (!take({}, std::move(needs)) && released_) release();
  }

  void release() {
    released_ = true;
    if (!client_->silent()) client_->call(name_.slot, {"EVAL", kRelease, "1", name_.text, start_});
  }

 private:
  std::shared_ptr<Client> client_;
  Name name_;
  milliseconds life_;
  lease::HolderRecord record_;
  std::string start_;
  std::atomic<bool> released_{false};
};

class ExpiringLease final : public lease::Lease {
 public:
  explicit ExpiringLease(std::shared_ptr<LeaseRequest> request) : request_(std::move(request)) {}
  ExpiringLease(const ExpiringLease&) = delete;
  ExpiringLease& operator=(const ExpiringLease&) = delete;

  ~ExpiringLease() override {
    const bool held = heartbeat_.has_value();
    heartbeat_.reset();
    if (fork_generation_ != os::fork_generation()) return;
    if (held) os::attempt([&] { request_->release(); });
    unsubscribe();
  }

  Poll poll() override {
    if (heartbeat_) return Poll::acquired;
    just_freed_ = std::exchange(has_news_, false);
    return just_freed_ ? Poll::changed_hands : ask();
  }

  [[nodiscard]] std::optional<lease::HolderRecord> holder_record() const override {
    return lease::HolderRecord::parse(held_by_.value_or(""));
  }

  [[nodiscard]] os::Duration poll_interval(os::Duration waited) const override {
    if (just_freed_) return 1ms;
    return subscription_ ? std::clamp<os::Duration>(waited / 4, 100ms, 1s)
                         : std::clamp<os::Duration>(waited / 20, 20ms, 500ms);
  }

  bool await_news(os::Duration limit) override {
    if (has_news_) return true;
    const bool listened = subscription_ && os::attempt([&] {
                            has_news_ = subscription_->await_message(limit);
                            if (has_news_) subscription_->receive();
                          });
    if (listened) return has_news_;
    subscription_.reset();
    has_news_ = false;
    return Lease::await_news(limit);
  }

 private:
  Poll ask() {
    auto held_by = request_->take();
    if (held_by && !subscription_ && subscribe()) held_by = request_->take();
    if (held_by) {
      const auto record = lease::HolderRecord::parse(*held_by);
      if (record && record->known_dead()) held_by = request_->take(*held_by);
    }
    if (held_by) {
      const bool is_same = std::exchange(held_by_, held_by) == held_by;
      return is_same ? Poll::busy : Poll::changed_hands;
    }
    heartbeat_
        .emplace(request_->interval(),
                 [request = request_, needs = needs()] { request->beat(needs->get()); })
        .follow(*needs());
    unsubscribe();
    return Poll::acquired;
  }

  bool subscribe() {
    if (!may_subscribe_) return false;
    try {
      const Name& name = request_->name();
      subscription_ = request_->client().run_and_keep(
          name.slot, [&](Connection& connection) { connection.call({"SUBSCRIBE", name.text}); });
    } catch (const ErrorReply& reply) {
      may_subscribe_ = reply.kind() == Fault::Kind::transient;
    }
    return subscription_ != nullptr;
  }

  /// Saves the connection for other work, which over TLS is worth a round trip.
  void unsubscribe() noexcept {
    auto connection = std::move(subscription_);
    if (!connection || request_->client().silent()) return;
    os::attempt([&] {
      Reply reply = connection->call({"UNSUBSCRIBE"});
      for (int skipped = 0; reply.items.empty() || reply.items[0].text != "unsubscribe";) {
        if (++skipped > kMessagesToSkip ||
            !connection->await_message(request_->client().timeout())) {
          return;
        }
        reply = connection->receive();
      }
      request_->client().give_back(std::move(connection));
    });
  }

  std::shared_ptr<LeaseRequest> request_;
  std::uint64_t fork_generation_ = os::fork_generation();
  std::optional<lease::Heartbeat> heartbeat_;

  std::optional<std::string> held_by_;
  std::unique_ptr<Connection> subscription_;
  bool may_subscribe_ = true;
  bool has_news_ = false;
  bool just_freed_ = false;
};

}  // namespace

std::unique_ptr<lease::Lease> Leases::request_lease(const Digest& key) const {
  return std::make_unique<ExpiringLease>(
      std::make_shared<LeaseRequest>(client_, names_.of(key, kLeaseSuffix), silence_));
}

std::optional<std::vector<lease::Holding>> Leases::holdings() const {
  std::vector<lease::Holding> held;
  for (const Digest& key : names_.list(*client_, kLeaseSuffix)) {
    const Name name = names_.of(key, kLeaseSuffix);
    const std::string record = client_->call(name.slot, {"GET", name.text}).text;
    if (!record.empty()) held.push_back({key, record.substr(0, lease::HolderRecord::kMaxSize)});
  }
  return held;
}

}  // namespace hotstart::net::redis
