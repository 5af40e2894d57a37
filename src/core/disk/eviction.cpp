#include "core/disk/eviction.hpp"

#include <algorithm>
#include <utility>

#include "base/os/identity.hpp"
#include "core/disk/pins.hpp"

namespace hotstart::disk {
namespace {

using Seconds = std::chrono::duration<double>;

/// With 8 new items for each one dropped, victims come from the worst eighth of the cache.
constexpr std::size_t kSampleSize = 8;
constexpr std::size_t kCandidates = 32;
/// Five times a shard's size at the default budget.
constexpr std::size_t kMaxListed = 4096;
constexpr int kMaxAttempts = 1000;
/// A walk that meets this many pinned items and frees nothing ends, and the next one goes on from
/// there. So pins cost a put a fixed time, and let about one item in 32 stay that should have gone.
constexpr unsigned kMaxPinned = 32;

/// Compile times below this, and ages below a touch's interval, are noise.
constexpr Seconds kLeastCost{0.01};
constexpr Seconds kLeastAge{1};

/// Many entries are never used after the job that made them. One that was is likelier to be used
/// again, which on skewed traces is worth a tenth of the recompile time. Factors of 4 to 8 do best.
constexpr double kReusedFactor = 4;
/// Uses this soon after the compile are the other ranks of the same job.
constexpr Seconds kSameJob{60};

bool was_reused(const Item& item) noexcept {
  return item.header &&
         Seconds(item.last_used) - os::Duration(item.header->created_nanoseconds) > kSameJob;
}

}  // namespace

bool Budget::exceeded_by(const Usage& usage) const noexcept {
  return std::cmp_greater(usage.bytes, bytes) || std::cmp_greater(usage.entries, entries);
}

double Budget::worth(const Item& item, os::Duration now) const noexcept {
  if (!item.name.content && !item.header) return 0;
  const Seconds cost = kLeastCost + (item.header ? item.header->compile_time() : os::Duration());
  const Seconds age = kLeastAge + abs(now - item.last_used);
  const double share = (static_cast<double>(item.usage.bytes) / static_cast<double>(bytes)) +
                       (1 / static_cast<double>(entries));
  return (was_reused(item) ? kReusedFactor : 1) * cost / age / share;
}

Evictor::Evictor(const Layout& layout, const Budget& budget)
    : layout_(layout),
      budget_(budget),
      next_shard_(static_cast<unsigned>(os::random_number() % kShards)),
      next_audit_(next_shard_) {}

bool Evictor::refill_queue(Ledger& ledger) {
  while (queue_.empty() && shards_left_ > 0) {
    --shards_left_;
    const unsigned shard = std::exchange(next_shard_, (next_shard_ + 1) % kShards);
    if (ledger.of(shard) == Usage{}) continue;
    os::attempt([&] { queue_ = list_shard(layout_, shard, kMaxListed); });
    const auto entries =
        std::ranges::count_if(queue_, [](const ItemName& name) { return !name.content; });
    const bool whole = queue_.size() < kMaxListed / 2;
    if (whole && (entries != ledger.of(shard).entries || queue_.empty())) ledger.recount(shard);
  }
  return !queue_.empty();
}

void Evictor::sample(Ledger& ledger, const ItemName& spared) {
  std::erase_if(candidates_, [&](const Item& item) { return item.name.key == spared.key; });
  const std::size_t wanted = std::max(kSampleSize, kCandidates - candidates_.size());
  for (std::size_t seen = 0; seen < wanted && pinned_left_ > 0 && refill_queue(ledger);
       queue_.pop_back()) {
    const ItemName& name = queue_.back();
    if (name == spared || name == ItemName{spared.key}) continue;
    if (name.content && is_pinned(layout_, name)) {
      --pinned_left_;
      continue;
    }
    ++seen;
    std::erase_if(candidates_, [&](const Item& item) { return item.name == name; });
    os::attempt([&] {
      if (const auto item = examine(layout_, name)) candidates_.push_back(*item);
    });
  }
}

Item Evictor::take_worst() {
  const os::Duration now = os::wall_now();
  std::ranges::sort(candidates_, {}, [&](const Item& item) { return budget_.worth(item, now); });
  if (candidates_.size() > kCandidates) candidates_.resize(kCandidates);
  const Item worst = candidates_.front();
  candidates_.erase(candidates_.begin());
  return worst;
}

std::vector<Evicted> Evictor::make_room(Ledger& ledger, const ItemName& coming,
                                        const Usage& change) {
  const auto is_full = [&] { return budget_.exceeded_by(ledger.total() + change); };
  // The walk skips shards that are said to be empty, so one of those is checked each time.
  next_audit_ = (next_audit_ + 1) % kShards;
  if (ledger.of(next_audit_) == Usage{}) ledger.recount(next_audit_);

  Usage freed;
  std::vector<Evicted> dropped;
  shards_left_ = kShards;
  pinned_left_ = kMaxPinned;
  for (int attempts = 0; is_full(); ++attempts) {
    if (attempts >= kMaxAttempts && freed.bytes >= 2 * change.bytes) break;
    sample(ledger, coming);
    if (candidates_.empty()) break;
    // Sampling may have corrected the ledger.
    if (!is_full()) break;

    const Item victim = take_worst();
    os::attempt([&] {
      const auto now = measure(layout_, victim.name);
      if (!now || now->last_used != victim.last_used || now->usage != victim.usage) return;
      std::string start = victim.name.content ? "" : read_start(layout_, victim.name.key);
      const Usage removed = remove_item(layout_, victim);
      if (removed == Usage{}) return;
      ledger.add(victim.name.shard(), -removed);
      freed += removed;
      if (removed.entries > 0) dropped.push_back({victim.name.key, std::move(start)});
      // The walk ends after a whole round that frees nothing.
      shards_left_ = kShards;
      pinned_left_ = kMaxPinned;
    });
  }
  return dropped;
}

}  // namespace hotstart::disk
