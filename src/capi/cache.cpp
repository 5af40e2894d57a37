#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>

#include "capi/handles.hpp"

namespace hotstart::capi {
namespace {

Settings parse_settings(const char* const* assignments) {
  Settings settings;
  for (; assignments != nullptr && *assignments != nullptr; ++assignments) {
    const std::string_view text = *assignments;
    const std::size_t sign = text.find('=');
    if (sign == std::string_view::npos) {
      throw UsageError("the setting '" + std::string(text) + "' is not of the form name=value");
    }
    settings.set(text.substr(0, sign), text.substr(sign + 1));
  }
  return settings;
}

Cache& cache_of(hotstart_cache* cache) { return required(cache, "cache")->cache; }

const Key& key_of(const hotstart_key* key) { return required(key, "key")->finished(); }

Options options_of(const hotstart_options* options) {
  if (options == nullptr) return {};
  options->check();
  return options->options;
}

const Files& files_of(const hotstart_files* files) {
  required(files, "files")->check();
  return files->files;
}

/// For a result that the caller need not take.
template <class F>
hotstart_status store(hotstart_entry** entry, F make_entry) {
  return guard([&] {
    if (entry != nullptr) *entry = nullptr;
    Entry stored = make_entry();
    if (entry != nullptr) *entry = new hotstart_entry(std::move(stored));
  });
}

Entry compile_and_publish(hotstart_claim& claim, hotstart_compile_fn compile, void* context) {
  const int result = compile(context, &claim.files);
  const Files& files = files_of(&claim.files);
  if (result != 0) throw CallbackError("the compile callback returned " + std::to_string(result));
  return claim.turn.publish(files);
}

}  // namespace
}  // namespace hotstart::capi

namespace capi = hotstart::capi;

hotstart_status hotstart_options_new(hotstart_options** options) {
  return capi::guard([&] {
    hotstart_options*& result = capi::cleared(options, "options");
    result = new hotstart_options();
  });
}

void hotstart_options_free(hotstart_options* options) { delete options; }

hotstart_status hotstart_options_set_max_wait(hotstart_options* options, uint64_t milliseconds) {
  return capi::build(options, "options", [&] {
    options->options.max_wait = std::chrono::milliseconds(
        std::min<std::uint64_t>(milliseconds, std::numeric_limits<std::int64_t>::max()));
  });
}

hotstart_status hotstart_options_set_audit(hotstart_options* options, int audit) {
  return capi::build(options, "options", [&] { options->options.audit = audit != 0; });
}

hotstart_status hotstart_options_add_root(hotstart_options* options, const char* path) {
  return capi::build(options, "options",
                     [&] { options->options.roots.emplace_back(capi::required(path, "path")); });
}

hotstart_status hotstart_options_set_value(hotstart_options* options, const char* name,
                                           const char* value) {
  return capi::build(options, "options", [&] {
    options->options.values[capi::required(name, "name")] = capi::required(value, "value");
  });
}

hotstart_status hotstart_options_set_check(hotstart_options* options, hotstart_check_fn check,
                                           void* context) {
  return capi::build(options, "options", [&] {
    capi::required(check, "check");
    options->options.check = [check, context](const hotstart::Entry& entry) {
      const hotstart_entry handle(entry);
      return check(context, &handle) != 0;
    };
  });
}

hotstart_status hotstart_cache_new(const char* const* settings, hotstart_cache** cache) {
  return capi::guard([&] {
    hotstart_cache*& result = capi::cleared(cache, "cache");
    result = new hotstart_cache{hotstart::Cache(capi::parse_settings(settings))};
  });
}

void hotstart_cache_free(hotstart_cache* cache) { delete cache; }

hotstart_status hotstart_cache_get_or_compile(hotstart_cache* cache, const hotstart_key* key,
                                              hotstart_compile_fn compile, void* context,
                                              const hotstart_options* options,
                                              hotstart_entry** entry) {
  return capi::guard([&] {
    hotstart_entry*& result = capi::cleared(entry, "entry");
    capi::required(compile, "compile");
    hotstart_claim claim(capi::cache_of(cache).claim(capi::key_of(key), capi::options_of(options)));
    const auto& found = claim.turn.entry();
    result =
        new hotstart_entry(found ? *found : capi::compile_and_publish(claim, compile, context));
  });
}

hotstart_status hotstart_cache_get(hotstart_cache* cache, const hotstart_key* key,
                                   const hotstart_options* options, hotstart_entry** entry) {
  return capi::guard([&]() -> hotstart_status {
    hotstart_entry*& result = capi::cleared(entry, "entry");
    auto found = capi::cache_of(cache).get(capi::key_of(key), capi::options_of(options));
    if (!found) return capi::report(HOTSTART_MISS, "the key has no entry that can be used");
    result = new hotstart_entry(std::move(*found));
    return HOTSTART_OK;
  });
}

hotstart_status hotstart_cache_put(hotstart_cache* cache, const hotstart_key* key,
                                   const hotstart_files* files, const hotstart_options* options,
                                   hotstart_entry** entry) {
  return capi::store(entry, [&] {
    return capi::cache_of(cache).put(capi::key_of(key), capi::files_of(files),
                                     capi::options_of(options));
  });
}

hotstart_status hotstart_cache_reject(hotstart_cache* cache, const hotstart_key* key,
                                      const char* why) {
  return capi::guard(
      [&] { capi::cache_of(cache).reject(capi::key_of(key), capi::required(why, "why")); });
}

hotstart_status hotstart_cache_why(const hotstart_cache* cache, const hotstart_key* key,
                                   const hotstart_options* options, char** text) {
  return capi::guard([&] {
    char*& result = capi::cleared(text, "text");
    const std::string why =
        capi::required(cache, "cache")->cache.why(capi::key_of(key), capi::options_of(options));
    result = strdup(why.c_str());
    if (result == nullptr) throw std::bad_alloc();
  });
}

void hotstart_text_free(char* text) { std::free(text); }

hotstart_status hotstart_cache_stats(const hotstart_cache* cache, hotstart_stats* stats,
                                     size_t size) {
  return capi::guard([&] {
    const hotstart::Stats now = capi::required(cache, "cache")->cache.stats();
    const hotstart_stats known{.hits = now.hits,
                               .misses = now.misses,
                               .compiles = now.compiles,
                               .waits = now.waits,
                               .damaged = now.damaged,
                               .stale = now.stale,
                               .rejections = now.rejections,
                               .evictions = now.evictions,
                               .errors = now.errors,
                               .entries = now.entries,
                               .bytes = now.bytes,
                               .seconds_compiling = now.seconds_compiling,
                               .seconds_waiting = now.seconds_waiting,
                               .seconds_saved = now.seconds_saved,
                               .audits = now.audits,
                               .mismatches = now.mismatches};
    std::memset(capi::required(stats, "stats"), 0, size);
    std::memcpy(stats, &known, std::min(size, sizeof known));
  });
}

hotstart_status hotstart_cache_claim(hotstart_cache* cache, const hotstart_key* key,
                                     const hotstart_options* options, hotstart_claim** claim) {
  return capi::guard([&] {
    hotstart_claim*& result = capi::cleared(claim, "claim");
    result = new hotstart_claim(
        capi::cache_of(cache).claim(capi::key_of(key), capi::options_of(options)));
  });
}

void hotstart_claim_free(hotstart_claim* claim) { delete claim; }

hotstart_status hotstart_claim_entry(const hotstart_claim* claim, hotstart_entry** entry) {
  return capi::guard([&]() -> hotstart_status {
    hotstart_entry*& result = capi::cleared(entry, "entry");
    const hotstart::Claim& turn = capi::required(claim, "claim")->turn;
    if (!turn.entry()) return capi::report(HOTSTART_MISS, turn.miss_reason());
    result = new hotstart_entry(*turn.entry());
    return HOTSTART_OK;
  });
}

hotstart_files* hotstart_claim_files(hotstart_claim* claim) {
  return claim != nullptr ? &claim->files : nullptr;
}

hotstart_status hotstart_claim_publish(hotstart_claim* claim, hotstart_entry** entry) {
  return capi::store(entry, [&] {
    return capi::required(claim, "claim")->turn.publish(capi::files_of(&claim->files));
  });
}
