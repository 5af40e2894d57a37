#include "cache/core.hpp"

#include <utility>

#include "cache/compilation.hpp"
#include "disk/lease_files.hpp"
#include "encoding/readable.hpp"
#include "entry/entry_data.hpp"
#include "key/access.hpp"
#include "key/key_data.hpp"
#include "os/identity.hpp"
#include "os/run_tally.hpp"
#include "remote/interruption.hpp"
#include "why/explainer.hpp"

namespace hotstart::detail {

using disk::Counter;

CacheCore::CacheCore(const Settings& settings)
    : config_(settings::load_config(settings)),
      place_(config_.disable ? settings::DirectoryChoice{}
                             : settings::choose_directory(config_, true)),
      tiers_(config_, place_),
      flight_scope_(place_.dir ? place_.dir->native() : os::random_name()) {
  for (const std::string& warning : config_.warnings)
    logger().log(LogLevel::warning, "{}", warning);
  if (!place_.warning.empty()) logger().log(LogLevel::warning, "{}", place_.warning);

  const auto& disk = tiers_.disk();
  if (disk && disk->layout().writable()) {
    leases_ = std::make_unique<disk::LeaseFiles>(disk->layout(), os::saturate(config_.lease));
  }
  if (disk && disk->can_store_files()) files_ = disk;
}

template <class F>
auto CacheCore::with_salt(const Key& key, F use) {
  return config_.salt.empty() ? use(key) : use(key::salted(key, config_.salt));
}

template <class F>
auto CacheCore::interruptibly(const Key& key, const Options& options, F use) {
  if (tiers_.fleet().remotes().empty()) return with_salt(key, use);
  return remote::Interruption::allow(options.on_wait, [&] { return with_salt(key, use); });
}

std::optional<Entry> CacheCore::get(const Key& key, const Options& options) {
  return interruptibly(key, options, [&](const Key& stored) -> std::optional<Entry> {
    Lookup lookup = tiers_.get(stored, options.roots, Reach::everywhere);
    if (lookup.image) return count_hit(stored, lookup);
    count_miss(stored, lookup, /*is_probe=*/true);
    return std::nullopt;
  });
}

std::optional<Entry> CacheCore::get_by_outline(const Key& outline,
                                               const std::function<Key()>& whole) {
  if (!config_.salt.empty()) return get(whole(), {});
  Lookup lookup = tiers_.get(outline, {}, Reach::everywhere);
  if (lookup.image) return count_hit(outline, lookup);
  count_miss(whole(), lookup, /*is_probe=*/true);
  return std::nullopt;
}

std::optional<Entry> CacheCore::peek(const Key& key, const Options& options, Reach reach) {
  return with_salt(key, [&](const Key& stored) {
    Lookup lookup = tiers_.get(stored, options.roots, reach);
    return lookup.image ? std::optional(count_hit(stored, lookup)) : std::nullopt;
  });
}

Entry CacheCore::put(const Key& key, const Files& files, const Options& options, Reach reach) {
  Stored stored = with_salt(key, [&](const Key& salted) {
    if (reach != Reach::unshared) {
      os::add_to_run(os::RunEvent::Kind::put, salted.digest(), salted.name());
    }
    return store(salted, files, options.roots, std::nullopt, {}, nullptr, reach);
  });
  counters().flush_if_due();
  return make_entry(std::move(stored.image));
}

Claim CacheCore::claim(const Key& key, const Options& options, const Serves& serves) {
  return interruptibly(key, options, [&](const Key& stored) {
    // Remotes are asked only with the machine's turn, so that its processes fetch an entry once.
    Lookup lookup =
        tiers_.get(stored, options.roots, config_.require_hit ? Reach::everywhere : Reach::near);
    if (lookup.image) return Claim(count_hit(stored, lookup, {}, serves));
    if (config_.require_hit && !config_.disable) refuse_to_compile(stored, lookup);
    auto compilation = std::make_unique<Compilation>(shared_from_this(), stored, options.roots);
    if (auto entry = compilation->await_turn(std::move(lookup), options, serves))
      return Claim(std::move(*entry));
    return Claim(std::move(compilation));
  });
}

void CacheCore::refuse_to_compile(const Key& key, Lookup& lookup) {
  count_miss(key, lookup);
  const std::string grounds = why::Explainer(tiers_.tiers()).explain(key, lookup.cause).grounds();
  const std::size_t first_line = std::min(grounds.find('\n'), grounds.size());
  throw MissError(
      fmt::format("{} would have to be compiled, since {}", key::label(key),
                  grounds.substr(0, first_line)),
      fmt::format("{}That is an error, as require_hit is set. Run the job once without it to fill "
                  "the cache in {}",
                  (grounds + '\n').substr(first_line + 1),
                  printable(place_.dir ? place_.dir->native() : "memory")));
}

std::string CacheCore::why(const Key& key, const Options& options) {
  return interruptibly(key, options, [&](const Key& stored) {
    if (config_.disable) return key::label(stored) + " would miss, since the cache is disabled";
    std::string place;
    const Lookup lookup = tiers_.find(stored, options.roots, place);
    why::Explainer explainer(tiers_.tiers());
    return lookup.image ? explainer.explain_presence(stored, place)
                        : explainer.explain(stored, lookup.cause).text();
  });
}

std::vector<Entry> CacheCore::refresh(const Key& key, const Options& options) {
  std::vector<Entry> entries;
  for (auto& image :
       interruptibly(key, options, [&](const Key& stored) { return tiers_.get_each(stored); })) {
    entries.push_back(make_entry(std::move(image)));
  }
  return entries;
}

void CacheCore::reject(const Key& key, std::string_view why) {
  with_salt(key, [&](const Key& stored) {
    tiers_.reject(stored, why);
    logger().warn_once("rejected", "the entry of {} was rejected, and will be made again: {}",
                       key::label(stored), why);
  });
  counters().add({key::adapter_of(key)}, Counter::rejected);
  counters().flush();
}

CacheCore::Stored CacheCore::store(const Key& key, const Files& files, entry::Roots roots,
                                   std::optional<os::Duration> started, os::Duration compile_time,
                                   std::unique_ptr<lease::Lease> lease, Reach reach) {
  const entry::RecordedInputs inputs =
      config_.disable ? entry::RecordedInputs{}
                      : entry::record_inputs(key, files, roots, started, tiers_.digests());
  const entry::Draft draft(key, files, inputs.encoded,
                           Access::compile_time(files).value_or(compile_time));
  if (inputs.doubt.empty()) return {tiers_.put(key, draft, std::move(lease), reach), true};
  logger().warn_once("doubt", "the result of {} is not stored: {}", key::label(key), inputs.doubt);
  tiers_.witness().journal.note_loss(key, disk::Miss::unstored, inputs.doubt);
  return {draft.to_memory(), false};
}

Entry CacheCore::make_entry(entry::ImagePtr image) const {
  tiers_.note_served(*image);
  return entry::make_entry(std::move(image), files_);
}

Entry CacheCore::count_hit(const Key& key, Lookup& lookup, os::Duration waited,
                           const Serves& serves) {
  if (serves && !serves(make_entry(lookup.image))) return make_entry(std::move(lookup.image));
  const os::Duration saved =
      std::max(lookup.image->header().compile_time() - waited, os::Duration::zero());
  const disk::Account account{key::adapter_of(key), lookup.tier};
  counters().add(account, Counter::hits);
  counters().add(account, Counter::microseconds_saved, saved);
  if (lookup.tier != disk::TierKind::memory) {
    counters().add(account, Counter::bytes_read, lookup.image->bytes().size());
  }
  counters().flush_if_due();
  os::add_to_run({.hits = 1, .saved = saved});
  return make_entry(std::move(lookup.image));
}

void CacheCore::count_miss(const Key& key, Lookup& lookup, bool is_probe) {
  const disk::Miss found = lookup.cause.miss;
  tiers_.witness().journal.note_miss(key, lookup.cause, is_probe);
  const disk::TierKind tier = lookup.cause.miss == found ? lookup.tier : disk::TierKind::disk;
  counters().add({key::adapter_of(key), tier}, counter_of(lookup.cause.miss));
  counters().flush_if_due();
  if (config_.log <= LogLevel::info) {
    logger().log(LogLevel::info, "miss on {}: {}", key::label(key), lookup.cause.in_words());
  }
}

void CacheCore::count_compile(const Key& key, os::Duration time, os::Duration elapsed) {
  const disk::Account account{key::adapter_of(key)};
  counters().add(account, Counter::compiles);
  counters().add(account, Counter::microseconds_compiling, time);
  counters().flush();
  os::add_to_run({.compiles = 1});
  os::add_to_run(os::RunEvent::Kind::compile, key.digest(), key.name(), elapsed);
}

}  // namespace hotstart::detail
