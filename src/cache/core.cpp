#include "cache/core.hpp"

#include <utility>

#include "cache/compilation.hpp"
#include "disk/lease_files.hpp"
#include "entry/entry_data.hpp"
#include "key/access.hpp"
#include "key/key_data.hpp"
#include "os/identity.hpp"
#include "os/run_tally.hpp"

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

std::optional<Entry> CacheCore::get(const Key& key, const Options& options) {
  return with_salt(key, [&](const Key& stored) -> std::optional<Entry> {
    Lookup lookup = tiers_.get(stored, options.roots, Reach::everywhere);
    if (lookup.image) return count_hit(std::move(lookup.image));
    count_miss(stored, lookup);
    return std::nullopt;
  });
}

std::optional<Entry> CacheCore::peek(const Key& key, const Options& options) {
  auto image = with_salt(
      key, [&](const Key& stored) { return tiers_.get(stored, options.roots, Reach::near).image; });
  return image ? std::optional(count_hit(std::move(image))) : std::nullopt;
}

Entry CacheCore::put(const Key& key, const Files& files, const Options& options) {
  Stored stored = with_salt(key, [&](const Key& salted) {
    os::add_to_run(os::RunEvent::Kind::put, salted.digest(), salted.name());
    return store(salted, files, options.roots, std::nullopt, {}, nullptr);
  });
  counters().flush_if_due();
  return make_entry(std::move(stored.image));
}

Claim CacheCore::claim(const Key& key, const Options& options) {
  return with_salt(key, [&](const Key& stored) {
    // Remotes are asked only with the machine's turn, so that its processes fetch an entry once.
    Lookup lookup =
        tiers_.get(stored, options.roots, config_.require_hit ? Reach::everywhere : Reach::near);
    if (lookup.image) return Claim(count_hit(std::move(lookup.image)));
    if (config_.require_hit && !config_.disable) {
      count_miss(stored, lookup);
      throw MissError(fmt::format(
          "{} would have to be compiled, since {}, but require_hit is set. Run the job once "
          "without it to fill the cache in {}",
          key::label(stored), lookup.reason(), place_.dir ? place_.dir->native() : "memory"));
    }
    auto compilation = std::make_unique<Compilation>(shared_from_this(), stored, options.roots);
    if (auto entry = compilation->await_turn(std::move(lookup), options))
      return Claim(std::move(*entry));
    return Claim(std::move(compilation));
  });
}

std::vector<Entry> CacheCore::refresh(const Key& key) {
  std::vector<Entry> entries;
  for (auto& image : with_salt(key, [&](const Key& stored) { return tiers_.get_each(stored); })) {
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
  counters().add(Counter::rejected);
  counters().flush();
}

CacheCore::Stored CacheCore::store(const Key& key, const Files& files, entry::Roots roots,
                                   std::optional<os::Duration> started, os::Duration compile_time,
                                   std::unique_ptr<lease::Lease> lease) {
  const entry::RecordedInputs inputs =
      config_.disable ? entry::RecordedInputs{}
                      : entry::record_inputs(key, files, roots, started, tiers_.digests());
  const entry::Draft draft(key, files, inputs.encoded,
                           Access::compile_time(files).value_or(compile_time));
  if (inputs.doubt.empty()) return {tiers_.put(key, draft, std::move(lease)), true};
  logger().warn_once("doubt", "the result of {} is not stored: {}", key::label(key), inputs.doubt);
  return {draft.to_memory(), false};
}

Entry CacheCore::make_entry(entry::ImagePtr image) const {
  return entry::make_entry(std::move(image), files_);
}

Entry CacheCore::count_hit(entry::ImagePtr image, os::Duration waited) {
  const os::Duration saved =
      std::max(image->header().compile_time() - waited, os::Duration::zero());
  counters().add(Counter::hits);
  counters().add(Counter::microseconds_saved, saved);
  counters().flush_if_due();
  os::add_to_run({.hits = 1, .saved = saved});
  return make_entry(std::move(image));
}

void CacheCore::count_miss(const Key& key, const Lookup& lookup) {
  counters().add(Counter::misses);
  if (lookup.miss == Lookup::Miss::damaged) counters().add(Counter::damaged);
  if (lookup.miss == Lookup::Miss::stale) counters().add(Counter::stale);
  counters().flush_if_due();
  if (config_.log <= LogLevel::info) {
    logger().log(LogLevel::info, "miss on {}: {}", key::label(key), lookup.reason());
  }
}

void CacheCore::count_compile(const Key& key, os::Duration time, os::Duration elapsed) {
  counters().add(Counter::compiles);
  counters().add(Counter::microseconds_compiling, time);
  counters().flush();
  os::add_to_run({.compiles = 1});
  os::add_to_run(os::RunEvent::Kind::compile, key.digest(), key.name(), elapsed);
}

}  // namespace hotstart::detail
