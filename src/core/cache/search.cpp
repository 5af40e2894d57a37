// The reading side of TierChain.

#include <algorithm>

#include "core/cache/tier_chain.hpp"
#include "core/entry/entry_data.hpp"
#include "core/entry/fault.hpp"
#include "core/entry/interruption.hpp"
#include "core/entry/travel.hpp"
#include "core/entry/variants.hpp"
#include "core/key/key_data.hpp"
#include "core/key/title.hpp"
#include "core/parcel/trust.hpp"
#include "hotstart/error.hpp"

namespace hotstart::detail {

using entry::TierKind;
using events::Miss;

/// One look through the tiers.
class TierChain::Search {
 public:
  Search(TierChain& chain, Query& query, Lookup& lookup) noexcept
      : chain_(chain), query_(query), lookup_(lookup) {}

  /// The step that found the entry, or null.
  const Step* run(Reach reach) {
    for (const Step& step : chain_.steps_) {
      if (step.kind == TierKind::remote && reach != Reach::everywhere) break;
      if (std::ranges::count(failed_, step.tier) != 0) continue;
      if (lookup_.cause.miss == Miss::absent) lookup_.tier = step.kind;
      if (step.kind == TierKind::remote && !step.of_variants) asked_at = os::monotonic_now();
      lookup_.blob = step.of_variants ? variant_in(step) : entry_in(step);
      if (!lookup_.blob) continue;
      lookup_.tier = step.kind;
      return &step;
    }
    // That others do not hold says less than what became of the one that does.
    if (lookup_.cause.lost && lookup_.cause.miss == Miss::stale) {
      lookup_.cause = {.lost = lookup_.cause.lost};
    }
    if (auto why = chain_.rejections_.reason(query_.key.digest())) note(Miss::rejected, *why);
    return nullptr;
  }

  bool serves(const entry::BlobPtr& blob) {
    const entry::Head& head = blob->head();
    if (head.variant_of || !head.inputs.empty()) {
      std::optional<std::string> failure = "its conditions are malformed";
      os::attempt([&] { failure = first_failure(entry::conditions_of(head)); });
      if (failure) return note(Miss::stale, std::move(*failure));
    }
    return is_accepted(blob);
  }

  entry::BlobPtr read(entry::Tier& tier, const Digest& key) {
    entry::BlobPtr blob;
    guarded(tier, [&] { blob = tier.get(key); });
    return blob;
  }

  /// When the last remote was first asked.
  os::Duration asked_at{};

 private:
  entry::BlobPtr read_entry(const Step& step, const Digest& key) {
    if (step.kind != TierKind::remote) return read(*step.tier, key);
    const events::Activity activity(chain_.events(), "fetching", query_.key);
    return read(*step.tier, key);
  }

  entry::BlobPtr entry_in(const Step& step) {
    entry::BlobPtr blob = read_entry(step, query_.key.digest());
    return blob && serves(blob) ? std::move(blob) : nullptr;
  }

  entry::BlobPtr variant_in(const Step& step) {
    if (step.kind == TierKind::memory && !chain_.memory_has_sets_) return nullptr;
    if (!list_key_) list_key_ = key::variant_list_key(query_.key.digest()).digest();
    const entry::BlobPtr list = read(*step.tier, *list_key_);
    std::optional<entry::Variants> variants;
    if (!list || !guarded(*step.tier, [&] { variants.emplace(rows_of(list)); })) return nullptr;

    const entry::Circumstances circumstances = now();
    for (const entry::Variants::Row& row : variants->rows()) {
      std::optional<std::string> failure;
      if (!guarded(*step.tier, [&] { failure = variants->failure_of(row, circumstances); })) break;
      if (failure) {
        note(Miss::stale, std::move(*failure));
        continue;
      }
      entry::BlobPtr blob = read_entry(step, row.key);
      if (std::ranges::count(failed_, step.tier) != 0) break;
      if (!blob && !lookup_.cause.lost) lookup_.cause.lost = row.key;
      if (!blob || blob->head().variant_of != query_.key.digest()) continue;
      if (!is_accepted(blob)) continue;
      if (step.kind == TierKind::memory && chain_.disk_) chain_.disk_->touch(*list);
      return blob;
    }
    return nullptr;
  }

  [[nodiscard]] entry::Circumstances now() const noexcept {
    const Options& options = query_.options;
    return {options.roots, options.values, options.check != nullptr, chain_.digests()};
  }

  [[nodiscard]] std::optional<std::string> first_failure(
      const std::vector<entry::Condition>& conditions) const {
    const entry::Circumstances circumstances = now();
    for (const entry::Condition& condition : conditions) {
      if (auto failure = circumstances.failure_of(condition)) return failure;
    }
    return std::nullopt;
  }

  /// By the loaders that have had it, and by the caller.
  bool is_accepted(const entry::BlobPtr& blob) {
    if (chain_.rejections_.covers(blob->head())) return false;
    if (!query_.options.check) return true;
    const Checksum identity = blob->header().identity();
    for (const auto& [refused, why] : query_.refused) {
      if (refused == identity) return note(Miss::stale, why);
    }
    std::string why;
    try {
      if (query_.options.check(entry::make_entry(blob, chain_.files_))) return true;
      why = refusal_of(*blob);
    } catch (const StaleError& refusal) {
      why = refusal.what();
    }
    return note(Miss::stale, query_.refused.emplace_back(identity, std::move(why)).second);
  }

  static std::string refusal_of(const entry::Blob& blob) {
    std::string checks;
    os::attempt([&] {
      for (const entry::Condition& condition : entry::conditions_of(blob.head())) {
        if (condition.kind != entry::Condition::Kind::check) continue;
        checks += fmt::format("{} {}{}{}", checks.empty() ? " for" : ",", condition.name,
                              condition.text.empty() ? "" : ": ", condition.text);
      }
    });
    return "the caller's check refused it" + checks;
  }

  /// False if `action` met a fault of the tier, or damage.
  template <class F>
  bool guarded(entry::Tier& tier, F action) {
    const events::Stream& events = chain_.events();
    try {
      action();
      return true;
    } catch (const parcel::Untrusted& reason) {
      events.warn_once("untrusted", "the entry of {} in {} is not used, since {}",
                       key::label(query_.key), tier.name(), reason.what());
      return note(Miss::untrusted, reason.what());
    } catch (const wire::Malformed& damage) {
      events.warn_once("damage", "the entry of {} in {} is damaged, and will be made again: {}",
                       key::label(query_.key), tier.name(), damage.what());
      return note(Miss::damaged, damage.what());
    } catch (const os::Error& error) {
      events.report(tier.name(), error);
      note(Miss::unreadable, error.what());
    } catch (const Fault& fault) {
      Interruption::rethrow();
      events.report(tier.name(), fault);
      note(Miss::unreachable, fmt::format("{} is failing: {}", tier.name(), fault.what()));
    }
    failed_.push_back(&tier);
    return false;
  }

  /// The first reason stands, unless it was only that some variant does not hold. Returns false.
  bool note(Miss miss, std::string detail) {
    events::Cause& cause = lookup_.cause;
    if (cause.miss == Miss::absent || (cause.miss == Miss::stale && miss == Miss::damaged)) {
      cause.miss = miss;
      cause.detail = std::move(detail);
    }
    return false;
  }

  TierChain& chain_;
  Query& query_;
  Lookup& lookup_;
  std::optional<Digest> list_key_;
  std::vector<const entry::Tier*> failed_;
};

Lookup TierChain::get(Query& query, Reach reach) {
  fleet_.resume_uploads();
  Lookup lookup;
  Search search(*this, query, lookup);
  const Step* const step = search.run(reach);
  if (step == nullptr) return lookup;
  if (step->kind == TierKind::memory) {
    if (disk_) disk_->touch(*lookup.blob);
    return lookup;
  }
  if (step->tier != disk_.get() && !step->tier->serves_in_place()) {
    lookup.blob = entry::revealed(lookup.blob, query.key);
  }
  promote(*step, lookup.blob);
  if (reach == Reach::unshared) return lookup;
  const bool is_fetched = step->kind == TierKind::remote;
  events_->emit({.kind = events::Event::Kind::read,
                 .key = &query.key,
                 .entry = lookup.blob.get(),
                 .tier = step->kind,
                 .duration = is_fetched ? os::monotonic_now() - search.asked_at : os::Duration()});
  return lookup;
}

Lookup TierChain::find(Query& query, std::string& place) {
  Lookup lookup;
  const Step* const step = Search(*this, query, lookup).run(Reach::everywhere);
  if (step != nullptr) place = step->tier->name();
  return lookup;
}

bool TierChain::serves(const entry::BlobPtr& blob, Query& query, Lookup& why_not) {
  return Search(*this, query, why_not).serves(blob);
}

std::vector<entry::BlobPtr> TierChain::copies_of(const Key& key) {
  const Options none;
  Query query{key, none};
  Lookup ignored;
  Search search(*this, query, ignored);
  std::vector<entry::BlobPtr> blobs;
  for (const auto& tier : tiers_) {
    if (auto blob = search.read(*tier, key.digest())) blobs.push_back(std::move(blob));
  }
  return blobs;
}

}  // namespace hotstart::detail
