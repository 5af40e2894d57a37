#include "core/cache/deadlock_watch.hpp"

#include <algorithm>

#include "base/encoding/wire.hpp"
#include "base/os/file.hpp"

namespace hotstart::detail {
namespace {

/// Most waits are shorter, and so cost no write to a lease and no look at /proc.
constexpr os::Duration kUnwatched = std::chrono::seconds(2);
/// A holder is idle if, for this long, it and its descendants use less than a tenth of a core.
constexpr os::Duration kIdleWindow = std::chrono::seconds(5);
constexpr int kIdleShare = 10;

std::uint32_t abbreviate(const Digest& key) {
  return wire::Reader(wire::bytes_of(key)).plain<std::uint32_t>();
}

}  // namespace

DeadlockWatch::~DeadlockWatch() {
  for (const auto& flight : told_) os::attempt([&] { flight->needs->set({}); });
}

bool DeadlockWatch::is_stuck(const lease::HolderRecord& holder, const SharedFlight* own,
                             os::Duration waited) {
  if (waited < kUnwatched) return false;
  if (!ancestors_) find_compiles_of_ancestors(holder);
  lease::KeyChain chain{abbreviate(wanted_)};
  chain.insert(chain.end(), holder.needs.begin(), holder.needs.end());

  told_ = ThreadTurn::led_by_this_thread();
  lease::KeyChain held = inherited_;
  for (const auto& flight : told_) {
    if (flight.get() != own) held.push_back(abbreviate(flight->key));
  }
  // A chain that no record could hold may be a cycle.
  if (chain.size() > lease::HolderRecord::kLongestChain ||
      std::ranges::find_first_of(chain, held) != chain.end()) {
    return true;
  }
  for (const auto& flight : told_) flight->needs->set(flight.get() == own ? holder.needs : chain);
  return has_compiling_ancestor_ && holder.is_local() && is_idle(holder.pid);
}

// Once is enough: a compile that waits for this call began before it.
void DeadlockWatch::find_compiles_of_ancestors(const lease::HolderRecord& holder) {
  ancestors_ = lease::ancestors();
  note_if_ancestor(wanted_, holder);
  if (machine_ == nullptr) return;
  os::attempt([&] {
    const auto holdings = machine_->holdings().value_or(std::vector<lease::Holding>());
    for (const lease::Holding& holding : holdings) {
      if (const auto record = lease::HolderRecord::parse(holding.record)) {
        note_if_ancestor(holding.key, *record);
      }
    }
  });
}

void DeadlockWatch::note_if_ancestor(const Digest& key, const lease::HolderRecord& holder) {
  const auto ancestor = std::ranges::find(*ancestors_, holder.pid, &lease::Ancestor::pid);
  if (ancestor == ancestors_->end() || !holder.is_local()) return;
  has_compiling_ancestor_ = true;
  if (holder.since > 0 && ancestor->forked_at >= holder.since)
    inherited_.push_back(abbreviate(key));
}

bool DeadlockWatch::is_idle(pid_t holder) {
  const os::Duration now = os::monotonic_now();
  if (sample_ && sample_->pid != holder) sample_.reset();
  if (sample_ && now - sample_->time < kIdleWindow) return false;
  const auto used = lease::processor_time_of_tree(holder);
  if (!used) return false;
  // The sum falls when a process leaves the tree, which is activity too.
  const bool idle = sample_ && *used >= sample_->processor_time &&
                    *used - sample_->processor_time < (now - sample_->time) / kIdleShare;
  sample_ = {holder, now, *used};
  return idle;
}

}  // namespace hotstart::detail
