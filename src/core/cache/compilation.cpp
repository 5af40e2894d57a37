#include "core/cache/compilation.hpp"

#include <algorithm>
#include <utility>

#include "base/encoding/wire.hpp"
#include "core/cache/deadlock_watch.hpp"
#include "core/entry/interruption.hpp"
#include "core/key/title.hpp"

namespace hotstart::detail {
namespace {

using namespace std::chrono_literals;
using Poll = lease::Lease::Poll;

/// A waiter also looks this often without a reason, in case of a `put` or a lease that is stuck.
constexpr os::Duration kLookInterval = 1s;
constexpr os::Duration kRemoteLookInterval = 15s;
/// Of Options::on_wait.
constexpr os::Duration kCallbackInterval = 50ms;

/// Waits for at most `limit`. Asking for a key inside its own compile is an error, but a cycle
/// through other threads may be gone when one of them compiles both keys.
bool waits_for_this_thread(SharedFlight& flight, os::Duration limit = {}) {
  try {
    flight.wait(limit);
    return false;
  } catch (const CycleError&) {
    if (flight.leader == std::this_thread::get_id()) throw;
    return true;
  }
}

}  // namespace

/// The clock and the messages of one call's waiting.
class Compilation::Wait {
 public:
  Wait(CacheCore& core, const Query& query)
      : core_(core),
        key_(query.key),
        options_(query.options),
        limit_(os::saturate(options_.max_wait.value_or(core.config_.max_wait))),
        deadlock_(key_.digest(), core.leases()) {}

  [[nodiscard]] os::Duration elapsed() const { return os::monotonic_now() - start_; }
  [[nodiscard]] os::Duration left() const { return limit_ - elapsed(); }
  [[nodiscard]] os::Duration waited() const { return activity_ ? elapsed() : os::Duration::zero(); }

  /// Where the turn is asked for next. A wait counts for the tier in which it began.
  void move_on_to(entry::TierKind tier) noexcept {
    if (!activity_) tier_ = tier;
  }
  void end() const {
    if (activity_) emit(events::Event::Kind::wait_ended);
  }

  /// Called over and over while `holder` has the turn. A wait that gets long becomes a warning,
  /// since by then the job looks hung.
  void waiting_for(const std::string& holder) {
    if (!activity_) {
      activity_.emplace(core_.events(), "waiting for another's compile of", key_);
      emit(events::Event::Kind::wait_began);
    }
    const bool is_long = elapsed() > os::saturate(core_.config_.lease);
    if (holder != announced_ || is_long != announced_as_long_) {
      announced_ = holder;
      announced_as_long_ = is_long;
      core_.events().log(is_long ? LogLevel::warning : LogLevel::info,
                         "waiting for {}, which is compiling {}", holder, key::label(key_));
    }
    if (options_.on_wait) options_.on_wait();
  }

  /// Until the next poll is due, which is soon if the lease has just changed hands.
  void pause(lease::Lease& lease, bool briefly) {
    const os::Duration now = elapsed();
    const os::Duration until = std::min(now + lease.poll_interval(briefly ? 0s : now), limit_);
    do {
      waiting_for(lease.holder());
    } while (
        !lease.await_news(std::clamp<os::Duration>(until - elapsed(), 0s, kCallbackInterval)) &&
        elapsed() < until);
  }

  /// Whether the holder waits for this call. `own` is this call's flight, if it leads one.
  bool is_stuck(const lease::HolderRecord& holder, const SharedFlight* own) {
    return deadlock_.is_stuck(holder, own, elapsed());
  }

  void break_cycle(std::string_view holder) {
    given_up_ = true;
    core_.events().log(LogLevel::info,
                       "{} compiles {} and waits for this call; compiling it here too", holder,
                       key::label(key_));
  }

  [[nodiscard]] bool given_up() const noexcept { return given_up_; }

  void give_up(std::string_view holder) {
    given_up_ = true;
    core_.events().log(limit_ > 0s ? LogLevel::warning : LogLevel::info,
                       "max_wait has passed while {} compiles {}; compiling it here too", holder,
                       key::label(key_));
  }

 private:
  void emit(events::Event::Kind kind) const {
    core_.events().emit({.kind = kind,
                         .key = &key_,
                         .adapter = options_.adapter,
                         .tier = tier_,
                         .duration = waited()});
  }

  CacheCore& core_;
  const Key& key_;
  const Options& options_;
  os::Duration limit_;
  DeadlockWatch deadlock_;
  os::Duration start_ = os::monotonic_now();
  entry::TierKind tier_ = entry::TierKind::memory;
  std::optional<events::Activity> activity_;
  bool given_up_ = false;
  std::string announced_;
  bool announced_as_long_ = false;
};

Compilation::Compilation(std::shared_ptr<CacheCore> core, const Query& query)
    : core_(std::move(core)),
      key_(query.key),
      options_(query.options),
      query_{key_, options_, query.refused} {}

std::optional<Entry> Compilation::await_turn(Lookup first_miss) {
  lookup_ = std::move(first_miss);
  if (!core_->config_.disable) {
    Wait wait(*core_, query_);
    await_threads(wait);
    wait.move_on_to(entry::TierKind::disk);
    if (thread_turn_) await_processes(wait);
    wait.move_on_to(entry::TierKind::remote);
    if (!lookup_.blob) await_hosts(wait);
    wait.end();
    if (lookup_.blob) {
      if (thread_turn_) thread_turn_->flight().result = lookup_.blob;
      if (!core_->chooses_audit(options_)) return core_->hit(query_, lookup_, wait.waited());
      begin_audit(std::move(lookup_));
      return std::nullopt;
    }
  }
  core_->miss(query_, lookup_);
  begin(core_->config_.disable ? "the cache is disabled" : lookup_.cause.in_words());
  return std::nullopt;
}

void Compilation::begin_audit(Lookup hit) {
  fleet_.lease.reset();
  machine_.lease.reset();
  thread_turn_.reset();
  const entry::Header& stored = audit_.emplace(hit.blob, core_->audits_).stored()->header();
  core_->hit(query_, hit, /*waited=*/stored.compile_time());  // It saves no time.
  begin("its entry is being audited");
}

void Compilation::begin(std::string reason) {
  miss_reason_ = std::move(reason);
  activity_.emplace(core_->events(), "compiling", key_);
  started_ = os::monotonic_now();
  start_ = entry::Start::now();
}

bool Compilation::look_again(Reach reach) {
  lookup_ = core_->tiers().get(query_, reach);
  return lookup_.blob != nullptr;
}

void Compilation::await_threads(Wait& wait) {
  const std::string name = core_->flight_scope_ + std::string(wire::bytes_of(key_.digest()));
  const std::string holder = "another thread";
  while (!thread_turn_.emplace(name, key_).leads()) {
    SharedFlight& flight = thread_turn_->flight();
    bool over = false;
    bool stuck = waits_for_this_thread(flight);
    while (!stuck && !(over = flight.over()) && wait.left() > 0s) {
      wait.waiting_for(holder);
      stuck =
          waits_for_this_thread(flight, std::min(wait.left(), kCallbackInterval)) ||
          wait.is_stuck({.pid_namespace = {}, .host = {}, .needs = flight.needs->get()}, nullptr);
    }
    const entry::BlobPtr result = over ? flight.result : nullptr;
    thread_turn_.reset();
    if (look_again(Reach::near)) return;
    if (result && core_->tiers().serves(result, query_, lookup_)) {
      lookup_.blob = result;
      lookup_.tier = entry::TierKind::memory;
      return;
    }
    if (!over) return stuck ? wait.break_cycle(holder) : wait.give_up(holder);
  }
}

std::optional<Poll> Compilation::poll(LeaseRequest& request) {
  try {
    return request.lease->poll();
  } catch (const std::runtime_error& error) {
    Interruption::rethrow();
    core_->events().report(request.tier, error);
    request.lease.reset();
    return std::nullopt;
  }
}

void Compilation::await_processes(Wait& wait) {
  if (core_->leases() != nullptr) {
    machine_ = {core_->leases()->request_lease(key_.digest()), core_->tiers().disk()->name()};
    await_lease(machine_, wait, Reach::near);
  } else {
    look_again(Reach::near);
  }
}

void Compilation::await_hosts(Wait& wait) {
  Fleet& fleet = core_->tiers().fleet();
  if (fleet.remotes().empty() || look_again(Reach::everywhere) || wait.given_up()) return;
  // A remote that fails meanwhile is passed over by the next request.
  for (std::size_t tries = 0; tries < fleet.remotes().size() && !fleet_.lease; ++tries) {
    fleet_ = fleet.request_lease(key_.digest());
    if (!fleet_.lease) return;
    await_lease(fleet_, wait, Reach::everywhere);
    if (lookup_.blob) return;
  }
}

void Compilation::await_lease(LeaseRequest& request, Wait& wait, Reach reach) {
  const os::Duration look_interval = reach == Reach::near ? kLookInterval : kRemoteLookInterval;
  os::Duration next_look = wait.elapsed() + look_interval;
  const SharedFlight* const own = thread_turn_ ? &thread_turn_->flight() : nullptr;
  if (own != nullptr) request.lease->show(own->needs);
  // The first holder that a waiter meets is no news, since the remotes were asked just before.
  bool has_just_looked = reach == Reach::everywhere;
  for (auto state = poll(request); state && state != Poll::acquired; state = poll(request)) {
    const bool out_of_time = wait.left() <= 0s;
    const bool stuck =
        wait.is_stuck(request.lease->holder_record().value_or(lease::HolderRecord{}), own);
    const bool has_news = !std::exchange(has_just_looked, false) && state == Poll::changed_hands;
    if (has_news || out_of_time || stuck || wait.elapsed() >= next_look) {
      if (look_again(reach)) return;
      next_look = wait.elapsed() + look_interval;
    }
    if (stuck) return wait.break_cycle(request.lease->holder());
    if (out_of_time) return wait.give_up(request.lease->holder());
    wait.pause(*request.lease, state == Poll::changed_hands);
  }
  look_again(reach);
}

const std::filesystem::path& Compilation::scratch() {
  if (scratch_) return scratch_->path();
  auto places = os::ScratchDirectory::usual_places();
  if (const auto& disk = core_->tiers().disk(); disk && disk->layout().writable()) {
    places.emplace_back(disk->name());
  }
  try {
    return scratch_.emplace(places).path();
  } catch (const os::Error& error) {
    throw Error(error.what());
  }
}

Entry Compilation::publish(const Files& files) {
  const os::Duration elapsed = os::monotonic_now() - started_;
  activity_.reset();
  if (audit_) {
    // The fault may be this host's, so no remote is given what it made.
    return core_->tiers().serve(
        core_->store(key_, files, options_, &start_, elapsed, nullptr, Reach::near, &*audit_).blob);
  }
  auto [blob, shareable] =
      core_->store(key_, files, options_, &start_, elapsed, std::move(fleet_.lease));
  if (thread_turn_ && shareable) thread_turn_->flight().result = blob;
  machine_.lease.reset();
  thread_turn_.reset();
  core_->events().emit({.kind = events::Event::Kind::compiled,
                        .key = &key_,
                        .adapter = options_.adapter,
                        .entry = blob.get(),
                        .duration = elapsed,
                        .start = started_});
  return core_->tiers().serve(std::move(blob));
}

}  // namespace hotstart::detail
