#include "cache/compilation.hpp"

#include <algorithm>
#include <utility>

#include "cache/deadlock_watch.hpp"
#include "encoding/wire.hpp"
#include "key/key_data.hpp"
#include "os/run_tally.hpp"
#include "remote/interruption.hpp"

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
  Wait(CacheCore& core, const Key& key, const Options& options)
      : core_(core),
        key_(key),
        on_wait_(options.on_wait),
        limit_(os::saturate(options.max_wait.value_or(core.config_.max_wait))),
        deadlock_(key.digest(), core.leases_.get()) {}

  [[nodiscard]] os::Duration elapsed() const { return os::monotonic_now() - start_; }
  [[nodiscard]] os::Duration left() const { return limit_ - elapsed(); }
  [[nodiscard]] os::Duration waited() const { return begun_ ? elapsed() : os::Duration::zero(); }

  /// Where the turn is asked for next. A wait counts for the tier in which it began.
  void move_on_to(disk::TierKind tier) noexcept { tier_ = tier; }
  void count_time() const {
    core_.counters().add(account_, disk::Counter::microseconds_waiting, waited());
  }

  /// Called over and over while `holder` has the turn. A wait that gets long becomes a warning,
  /// since by then the job looks hung.
  void waiting_for(const std::string& holder) {
    if (!std::exchange(begun_, true)) {
      account_ = {key::adapter_of(key_), tier_};
      core_.counters().add(account_, disk::Counter::waits);
    }
    const bool is_long = elapsed() > os::saturate(core_.config_.lease);
    if (holder != announced_ || is_long != announced_as_long_) {
      announced_ = holder;
      announced_as_long_ = is_long;
      core_.logger().log(is_long ? LogLevel::warning : LogLevel::info,
                         "waiting for {}, which is compiling {}", holder, key::label(key_));
    }
    if (on_wait_) on_wait_();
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
  bool is_stuck(const lease::Record& holder, const SharedFlight* own) {
    return deadlock_.is_stuck(holder, own, elapsed());
  }

  void break_cycle(std::string_view holder) {
    given_up_ = true;
    core_.logger().log(LogLevel::info,
                       "{} compiles {} and waits for this call; compiling it here too", holder,
                       key::label(key_));
  }

  [[nodiscard]] bool given_up() const noexcept { return given_up_; }

  void give_up(std::string_view holder) {
    given_up_ = true;
    core_.logger().log(limit_ > 0s ? LogLevel::warning : LogLevel::info,
                       "max_wait has passed while {} compiles {}; compiling it here too", holder,
                       key::label(key_));
  }

 private:
  CacheCore& core_;
  const Key& key_;
  const std::function<void()>& on_wait_;
  os::Duration limit_;
  DeadlockWatch deadlock_;
  os::Duration start_ = os::monotonic_now();
  disk::TierKind tier_ = disk::TierKind::memory;
  disk::Account account_;
  bool begun_ = false;
  bool given_up_ = false;
  std::string announced_;
  bool announced_as_long_ = false;
};

Compilation::Compilation(std::shared_ptr<CacheCore> core, Key key,
                         std::vector<std::filesystem::path> roots)
    : core_(std::move(core)), key_(std::move(key)), roots_(std::move(roots)) {}

std::optional<Entry> Compilation::await_turn(Lookup first_miss, const Options& options,
                                             const CacheCore::Serves& serves) {
  lookup_ = std::move(first_miss);
  if (!core_->config_.disable) {
    Wait wait(*core_, key_, options);
    await_threads(wait);
    wait.move_on_to(disk::TierKind::disk);
    if (seat_) await_processes(wait);
    wait.move_on_to(disk::TierKind::remote);
    if (!lookup_.image) await_hosts(wait);
    wait.count_time();
    if (wait.waited() > 0s)
      os::add_to_run(os::RunEvent::Kind::wait, key_.digest(), key_.name(), wait.waited());
    if (lookup_.image) {
      if (seat_) seat_->flight().result = lookup_.image;
      return core_->count_hit(key_, lookup_, wait.waited(), serves);
    }
  }
  core_->count_miss(key_, lookup_);
  miss_reason_ = core_->config_.disable ? "the cache is disabled" : lookup_.cause.in_words();
  started_ = os::monotonic_now();
  started_by_wall_ = os::wall_now();
  return std::nullopt;
}

bool Compilation::look_again(Reach reach) {
  lookup_ = core_->tiers_.get(key_, roots_, reach);
  return lookup_.image != nullptr;
}

void Compilation::await_threads(Wait& wait) {
  const std::string name = core_->flight_scope_ + std::string(wire::bytes_of(key_.digest()));
  const std::string holder = "another thread";
  while (!seat_.emplace(name, key_).leads()) {
    SharedFlight& flight = seat_->flight();
    bool over = false;
    bool stuck = waits_for_this_thread(flight);
    while (!stuck && !(over = flight.over()) && wait.left() > 0s) {
      wait.waiting_for(holder);
      stuck =
          waits_for_this_thread(flight, std::min(wait.left(), kCallbackInterval)) ||
          wait.is_stuck({.pid_namespace = {}, .host = {}, .needs = flight.needs->get()}, nullptr);
    }
    const entry::ImagePtr result = over ? flight.result : nullptr;
    seat_.reset();
    if (look_again(Reach::near)) return;
    if (result && core_->tiers_.usable(*result, roots_, lookup_)) {
      lookup_.image = result;
      lookup_.tier = disk::TierKind::memory;
      return;
    }
    if (!over) return stuck ? wait.break_cycle(holder) : wait.give_up(holder);
  }
}

std::optional<Poll> Compilation::poll(Bid& bid) {
  try {
    return bid.lease->poll();
  } catch (const std::runtime_error& error) {
    remote::Interruption::rethrow();
    core_->tiers_.witness().report(bid.tier, error);
    bid.lease.reset();
    return std::nullopt;
  }
}

void Compilation::await_processes(Wait& wait) {
  if (core_->leases_) {
    machine_ = {core_->leases_->bid(key_.digest()), core_->tiers_.disk()->name()};
    await_lease(machine_, wait, Reach::near);
  } else {
    look_again(Reach::near);
  }
}

void Compilation::await_hosts(Wait& wait) {
  Fleet& fleet = core_->tiers_.fleet();
  if (fleet.remotes().empty() || look_again(Reach::everywhere) || wait.given_up()) return;
  // A remote that fails meanwhile is passed over by the next bid.
  for (std::size_t tries = 0; tries < fleet.remotes().size() && !fleet_.lease; ++tries) {
    fleet_ = fleet.bid(key_.digest());
    if (!fleet_.lease) return;
    await_lease(fleet_, wait, Reach::everywhere);
    if (lookup_.image) return;
  }
}

void Compilation::await_lease(Bid& bid, Wait& wait, Reach reach) {
  const os::Duration look_interval = reach == Reach::near ? kLookInterval : kRemoteLookInterval;
  os::Duration next_look = wait.elapsed() + look_interval;
  const SharedFlight* const own = seat_ ? &seat_->flight() : nullptr;
  if (own != nullptr) bid.lease->show(own->needs);
  for (auto state = poll(bid); state && state != Poll::acquired; state = poll(bid)) {
    const bool out_of_time = wait.left() <= 0s;
    const bool stuck = wait.is_stuck(bid.lease->holder_record().value_or(lease::Record{}), own);
    if (state == Poll::changed_hands || out_of_time || stuck || wait.elapsed() >= next_look) {
      if (look_again(reach)) return;
      next_look = wait.elapsed() + look_interval;
    }
    if (stuck) return wait.break_cycle(bid.lease->holder());
    if (out_of_time) return wait.give_up(bid.lease->holder());
    wait.pause(*bid.lease, state == Poll::changed_hands);
  }
  look_again(reach);
}

const std::filesystem::path& Compilation::scratch() {
  if (scratch_) return scratch_->path();
  auto places = os::ScratchDirectory::usual_places();
  if (const auto& disk = core_->tiers_.disk(); disk && disk->layout().writable()) {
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
  auto [image, shareable] =
      core_->store(key_, files, roots_, started_by_wall_, elapsed, std::move(fleet_.lease));
  if (seat_ && shareable) seat_->flight().result = image;
  machine_.lease.reset();
  seat_.reset();
  core_->count_compile(key_, image->header().compile_time(), elapsed);
  return core_->make_entry(std::move(image));
}

}  // namespace hotstart::detail
