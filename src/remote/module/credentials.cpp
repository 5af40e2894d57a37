#include "remote/module/credentials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <mutex>
#include <utility>

#include "base/os/file.hpp"
#include "base/os/fork.hpp"
#include "base/os/thread.hpp"
#include "hotstart/detail/mutex.hpp"
#include "remote/module/waiting.hpp"
#include "remote/store.hpp"

namespace hotstart::net {
namespace {

constexpr os::Duration kRenewalMargin = std::chrono::minutes(5);
/// Also for credentials that have expired by our clock, which may be the one that is wrong.
constexpr os::Duration kShortestUse = std::chrono::seconds(1);
constexpr os::Duration kPauseAfterNothing = std::chrono::seconds(30);
/// In timeouts. A search can take three requests, or the start of a Python program.
constexpr int kSearchPatience = 5;

}  // namespace

struct CredentialSession::State {
  Source source;

  detail::Mutex mutex;
  std::shared_ptr<const Credentials> current;
  os::Duration renew_at{};
  os::Duration usable_until{};
  /// Of the last search.
  std::optional<Fault> failure;
  /// The fork generation in which a search is under way.
  std::optional<std::uint64_t> searching;
  std::atomic<std::uint32_t> searches{0};

  void search() noexcept {
    std::shared_ptr<const Credentials> found;
    std::optional<Fault> fault;
    try {
      found = std::make_shared<const Credentials>(source.find());
    } catch (const Fault& error) {
      fault = error;
    } catch (const std::exception& error) {
      fault.emplace(Fault::Kind::refused, error.what());
    }
    const std::lock_guard lock(mutex);
    adopt(std::move(found), os::wall_now());
    failure = std::move(fault);
    searching.reset();
    ++searches;
    os::wake_all(searches);
  }

  void adopt(std::shared_ptr<const Credentials> found, os::Duration now) {
    renew_at = now + kPauseAfterNothing;
    // A metadata service that is silent for a moment does not make us anonymous.
    if (!found || (found->anonymous() && current && now < usable_until)) return;
    usable_until = os::Duration::max();
    if (found->expiry) {
      const os::Duration life = std::max(*found->expiry - now, kShortestUse);
      usable_until = now + life;
      renew_at = now + std::max({life - kRenewalMargin, life / 2, kShortestUse});
    } else if (!found->anonymous()) {
      renew_at = os::Duration::max();
    }
    current = std::move(found);
  }
};

CredentialSession::CredentialSession(Source source) : state_(std::make_shared<State>()) {
  state_->source = std::move(source);
}

std::shared_ptr<const Credentials> CredentialSession::credentials() const {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  const os::Duration now = os::wall_now();
  if (now >= state.usable_until) state.current.reset();
  std::shared_ptr<const Credentials> usable = state.current;
  const std::uint32_t seen = state.searches;
  const bool begins =
      (!usable || now >= state.renew_at) &&
      std::exchange(state.searching, os::fork_generation()) != os::fork_generation();
  lock.unlock();
  if (begins && !os::attempt([&] { os::start_quiet_thread([own = state_] { own->search(); }); })) {
    state.search();
  }
  if (usable) return usable;

  for (const os::Duration start = os::monotonic_now(); state.searches == seen;) {
    if ((os::monotonic_now() - start) / kSearchPatience > state.source.timeout) {
      throw Fault(Fault::Kind::unreachable, fmt::format("the search for {} has not ended; see {}",
                                                        state.source.name, state.source.suspect));
    }
    check_interruption.load()();
    os::wait_on(state.searches, seen, kWaitSlice);
  }
  lock.lock();
  if (state.current) return state.current;
  if (state.failure) throw Fault(*state.failure);
  throw Fault(Fault::Kind::transient, fmt::format("the {} were refused", state.source.name));
}

void CredentialSession::discard(const std::shared_ptr<const Credentials>& refused) const {
  const std::lock_guard lock(state_->mutex);
  if (state_->current == refused) state_->current.reset();
}

std::optional<os::Duration> parse_time(const std::string& text) {
  std::tm parts{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  if (rest == nullptr) return std::nullopt;
  while (*rest == '.' || (*rest >= '0' && *rest <= '9')) ++rest;
  if (*rest != '\0' && ::strptime(rest, "%z", &parts) == nullptr) return std::nullopt;
  const long offset = parts.tm_gmtoff;
  return os::saturate(std::chrono::seconds(::timegm(&parts) - offset));
}

}  // namespace hotstart::net
