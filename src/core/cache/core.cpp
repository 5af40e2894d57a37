#include "core/cache/core.hpp"

#include <utility>

#include "base/encoding/readable.hpp"
#include "base/os/identity.hpp"
#include "core/cache/compilation.hpp"
#include "core/entry/interruption.hpp"
#include "core/key/access.hpp"
#include "core/key/key_data.hpp"
#include "core/key/title.hpp"

namespace hotstart::detail {

using Kind = events::Event::Kind;

CacheCore::CacheCore(settings::Config config, std::unique_ptr<TierChain> tiers)
    : config_(std::move(config)),
      tiers_(std::move(tiers)),
      flight_scope_(tiers_->disk() ? tiers_->disk()->name() : os::random_name()) {}

template <class F>
auto CacheCore::with_salt(const Key& key, const Options& options, F use) {
  const auto ask = [&](const Key& stored) {
    Query query{stored, options};
    return use(query);
  };
  return config_.salt.empty() ? ask(key) : ask(key::salted(key, config_.salt));
}

template <class F>
auto CacheCore::interruptibly(const Key& key, const Options& options, F use) {
  if (tiers_->fleet().remotes().empty()) return with_salt(key, options, use);
  return Interruption::allow(options.on_wait, [&] { return with_salt(key, options, use); });
}

std::optional<Entry> CacheCore::get(const Key& key, const Options& options) {
  return interruptibly(key, options, [&](Query& query) -> std::optional<Entry> {
    Lookup lookup = tiers_->get(query, Reach::everywhere);
    if (lookup.blob) return hit(query, lookup);
    miss(query, lookup, Kind::probe);
    return std::nullopt;
  });
}

std::optional<Entry> CacheCore::get_by_outline(const Key& outline,
                                               const std::function<Key()>& whole) {
  const Options none;
  std::optional<Entry> found = config_.salt.empty() ? peek(outline, none) : std::nullopt;
  return found ? std::move(found) : get(whole(), none);
}

std::optional<Entry> CacheCore::peek(const Key& key, const Options& options, Reach reach) {
  return with_salt(key, options, [&](Query& query) {
    Lookup lookup = tiers_->get(query, reach);
    if (!lookup.blob) tiers_->forget_served(query.key);
    return lookup.blob ? std::optional(hit(query, lookup)) : std::nullopt;
  });
}

Entry CacheCore::put(const Key& key, const Files& files, const Options& options, Reach reach) {
  return with_salt(key, options, [&](const Query& query) {
    auto [blob, is_stored] = store(query.key, files, options, nullptr, {}, nullptr, reach);
    if (is_stored && blob->head().variant_of) tiers_->remove_plain(query.key);
    if (reach != Reach::unshared) {
      events().emit({.kind = Kind::put, .key = &query.key, .entry = blob.get()});
    }
    return tiers_->serve(std::move(blob));
  });
}

Claim CacheCore::claim(const Key& key, const Options& options) {
  return interruptibly(key, options, [&](Query& query) {
    // Remotes are asked only with the machine's turn, so that its processes fetch an entry once.
    Lookup lookup = tiers_->get(query, config_.require_hit ? Reach::everywhere : Reach::near);
    if (lookup.blob && !chooses_audit(options)) return Claim(hit(query, lookup));
    // An audit's compile may need others that its hit would not have, and on any thread.
    if (!lookup.blob && refuses_to_compile()) {
      refuse_to_compile(query, lookup);
    }
    auto compilation = std::make_unique<Compilation>(shared_from_this(), query);
    if (lookup.blob) {
      compilation->begin_audit(std::move(lookup));
    } else if (auto entry = compilation->await_turn(std::move(lookup))) {
      return Claim(std::move(*entry));
    }
    return Claim(std::move(compilation));
  });
}

bool CacheCore::chooses_audit(const Options& options) const {
  if (options.max_wait && options.max_wait->count() <= 0) return false;
  if (options.audit) return *options.audit;
  return config_.audit > 0 &&
         static_cast<double>(os::random_number() >> 11) * 0x1p-53 < config_.audit;
}

void CacheCore::refuse_to_compile(const Query& query, Lookup& lookup) {
  miss(query, lookup);
  const std::string grounds = grounds_of(query.key, lookup.cause);
  const std::size_t first_line = std::min(grounds.find('\n'), grounds.size());
  throw MissError(
      fmt::format("{} would have to be compiled, since {}", key::label(query.key),
                  grounds.substr(0, first_line)),
      fmt::format("{}That is an error, as require_hit is set. Run the job once without it to fill "
                  "the cache in {}",
                  (grounds + '\n').substr(first_line + 1),
                  printable(tiers_->disk() ? tiers_->disk()->name() : "memory")));
}

std::string CacheCore::why(const Key& key, const Options& options) {
  return interruptibly(key, options, [&](Query& query) {
    if (config_.disable) return key::label(query.key) + " would miss, since the cache is disabled";
    std::string place;
    const Lookup lookup = tiers_->find(query, place);
    return explain(query.key, lookup, place);
  });
}

void CacheCore::reject(const Key& key, std::string_view why, std::string_view adapter) {
  with_salt(key, {}, [&](const Query& query) {
    tiers_->reject(query.key, why);
    events().emit({.kind = Kind::rejected, .key = &query.key, .adapter = adapter, .text = why});
  });
}

CacheCore::Stored CacheCore::store(const Key& key, const Files& files, const Options& options,
                                   const entry::Start* start, os::Duration compile_time,
                                   std::unique_ptr<lease::Lease> lease, Reach reach,
                                   const Audit* audit) {
  const entry::Recorded recorded =
      config_.disable
          ? entry::Recorded{}
          : entry::record_conditions(key, files, options.roots, start, tiers_->digests());
  const bool is_variant = !recorded.conditions.empty();
  const Key stored_as = is_variant ? key::variant_key(key, wire::bytes_of(recorded.variant)) : key;
  const entry::Draft draft(stored_as, files,
                           {is_variant ? std::optional(key.digest()) : std::nullopt,
                            recorded.conditions, std::string_view(options.adapter).substr(0, 256)},
                           Access::compile_time(files).value_or(compile_time));
  if (audit != nullptr && recorded.obstacle.empty()) {
    entry::BlobPtr fresh = draft.to_memory();
    const std::string difference = audit->difference(*fresh, Access::comparison(files));
    events().emit(
        {.kind = Kind::audited, .key = &key, .adapter = options.adapter, .text = difference});
    if (difference.empty()) return {std::move(fresh), false};
    tiers_->reject(key, difference, audit->stored().get());
  }
  if (recorded.obstacle.empty()) return {tiers_->put(key, draft, std::move(lease), reach), true};
  events().warn_once("unstored", "the result of {} is not stored: {}", key::label(key),
                     recorded.obstacle);
  events().emit({.kind = Kind::unstored, .key = &key, .text = recorded.obstacle});
  return {draft.to_memory(), false};
}

Entry CacheCore::hit(const Query& query, Lookup& lookup, os::Duration waited) const {
  events().emit({.kind = Kind::hit,
                 .key = &query.key,
                 .adapter = query.options.adapter,
                 .entry = lookup.blob.get(),
                 .tier = lookup.tier,
                 .duration = waited});
  return tiers_->serve(std::move(lookup.blob));
}

void CacheCore::miss(const Query& query, Lookup& lookup, Kind kind) const {
  events().emit({.kind = kind,
                 .key = &query.key,
                 .adapter = query.options.adapter,
                 .tier = lookup.tier,
                 .cause = &lookup.cause});
}

}  // namespace hotstart::detail
