// Each C++ name that the manual shows, as a program uses it. This file must keep compiling and
// linking: add to it, and change nothing. None of it is run.

#include <array>
#include <map>
#include <unordered_set>

#include "gives.hpp"
#include "hotstart/hotstart.hpp"
#include "hotstart/jit/object_store.hpp"
#include "hotstart/jit/shared_library.hpp"

// NOLINTBEGIN(misc-use-internal-linkage): the linker has to see them.
namespace names {

using namespace hotstart;  // NOLINT(google-build-using-namespace)
using namespace std::chrono_literals;
using Bytes = std::span<const std::byte>;
using Path = std::filesystem::path;

static_assert(std::derived_from<Error, std::runtime_error> && std::derived_from<MissError, Error> &&
              std::derived_from<UsageError, Error> && std::derived_from<CycleError, UsageError> &&
              std::derived_from<jit::CompileError, Error>);
static_assert(std::copyable<Key> && std::copyable<Value> && std::copyable<Entry> &&
              std::copyable<Files> && std::movable<Claim> && std::movable<Cache>);

void keys(Bytes bytes, const Path& path) {
  const Value plain =
      Value::list({Value(), nullptr, std::nullopt, true, 1, 1U, 1.0F, 1.0, LogLevel::off, "text",
                   std::string(), std::string_view(), bytes, std::optional(1), File(path), host()});
  const Key key("name", {{"ranges", Value::map({{std::vector{1}, std::map<int, int>()}})},
                         {"typed", Value::typed("Tile", plain)}});
  gives<Key>(key.with("field", 1));
  gives<Key>(key.about("model"));
  gives<std::string_view>(key.name());
  gives<std::array<std::uint8_t, 32>>(Digest(key.digest()));
  gives<std::string>(key.hex());
  gives<bool>(key == Key("name") && plain == host());
  gives<bool>(std::unordered_set<Key>().contains(key));
  gives<Path>(File(path).path());
}

void files_and_entries(const Entry& entry, Bytes bytes, const Path& path) {
  Files files{{"bytes", bytes}, {"text", "text"}, {"file", File(path)}, {"path", path}};
  gives<Files>(files.add("name", std::string())
                   .depends_on(path)
                   .depends_on_absence(path)
                   .depends_on_listing(path)
                   .depends_on_variable("A")
                   .depends_on_value("a", "b")
                   .depends_on_check("a", "b")
                   .compile_time(1s));
  gives<Bytes>(entry["name"]);
  gives<std::string_view>(entry.text("name"));
  gives<bool>(entry.contains("name"));
  gives<std::vector<std::string_view>>(entry.names());
  gives<std::filesystem::perms>(entry.mode("name"));
  gives<Path>(entry.path("name"));
  gives<std::chrono::nanoseconds>(entry.compile_time());
}

// A function that a later release adds to Tier must not be pure.
struct OwnTier : Tier {
  [[nodiscard]] std::string name() const override { return "own"; }
  [[nodiscard]] bool readonly() const override { return Tier::readonly(); }
  bool get(const Digest& /*key*/, const Sink& sink) override {
    sink(Bytes());
    return true;
  }
  void put(const Digest& /*key*/, Bytes /*bytes*/) override {}
  void remove(const Digest& /*key*/) override {}
};

void settings(const Path& path) {
  const Settings all{.dir = path,
                     .max_size = 1,
                     .max_entries = 1,
                     .memory_size = 1,
                     .remote = "",
                     .lease = 1ms,
                     .max_wait = 1ms,
                     .timeout = 1ms,
                     .readonly = true,
                     .shared = true,
                     .disable = true,
                     .salt = "",
                     .require_hit = true,
                     .signing_key = path,
                     .trusted_keys = "",
                     .log = LogLevel::debug,
                     .audit = 0.5,
                     .tiers = {std::make_shared<OwnTier>()}};
  gives<Cache>(Cache(all));
  gives<Cache>(Cache());
  static_assert(LogLevel::debug < LogLevel::info && LogLevel::info < LogLevel::warning &&
                LogLevel::warning < LogLevel::error && LogLevel::error < LogLevel::off);
  set_log_sink(LogSink([](LogLevel, std::string_view) {}));
}

void cache(Cache& cache, const Key& key, const Path& path) {
  const Options options{.max_wait = 1ms,
                        .roots = {path},
                        .on_wait = [] {},
                        .values = {{"a", "b"}},
                        .check = [](const Entry&) { return true; },
                        .adapter = "mine",
                        .audit = true};
  const auto plain = [] { return Files(); };
  const auto with_scratch = [](const Path& /*scratch*/) { return Files(); };
  const auto call_each = [&](const auto&... last) {
    gives<std::optional<Entry>>(cache.get(key, last...));
    gives<Entry>(cache.put(key, Files(), last...));
    gives<Entry>(cache.get_or_compile(key, plain, last...));
    gives<Entry>(cache.get_or_compile(key, with_scratch, last...));
    gives<std::shared_future<Entry>>(cache.get_or_start(key, plain, last...));
    gives<std::shared_future<Entry>>(cache.get_or_start(key, with_scratch, last...));
    gives<Claim>(cache.claim(key, last...));
    gives<std::string>(std::as_const(cache).why(key, last...));
  };
  call_each();
  call_each(options);
  cache.reject(key, "why");
}

void claim(Claim& claim) {
  gives<std::optional<Entry>>(claim.entry());
  gives<std::string_view>(claim.miss_reason());
  gives<bool>(claim.is_audit());
  gives<Path>(claim.scratch());
  gives<Entry>(claim.publish(Files().compare_with(Files::Comparison(
      [](std::string_view, std::string_view, std::string_view) { return true; }))));
}

void stats(const Cache& cache) {
  const Stats stats = cache.stats();
  gives<std::uint64_t>(stats.hits + stats.misses + stats.compiles + stats.waits + stats.damaged +
                       stats.stale + stats.rejections + stats.evictions + stats.errors +
                       stats.entries + stats.bytes + stats.audits + stats.mismatches);
  gives<double>(stats.seconds_compiling + stats.seconds_waiting + stats.seconds_saved);
}

void memo() {
  Memo<int, std::string, std::hash<int>, std::equal_to<>> memo(
      1, [](const int&, const std::string& value) { return value.size(); });
  const decltype(memo)::Ref ref = memo.get_or_compile(1, [] { return std::string(); });
  gives<bool>(ref && memo.get(1)->empty() && memo.erase(1));
  memo.put(1, *ref);
  memo.clear();
  const MemoStats stats = Memo<int, int>().stats();
  gives<std::uint64_t>(stats.hits + stats.misses + stats.evictions);
  gives<std::size_t>(stats.size + stats.weight + stats.capacity);
}

void lru_cache() {
  LruCache<int, std::string, std::hash<int>, std::equal_to<>> cache(1);
  const decltype(cache)::Ref ref = cache.get_or_compile(1, [] { return std::string(); });
  gives<std::uint64_t>(cache.get_or_compile(1, [&](std::uint64_t /*id*/) { return *ref; }).id());
  gives<bool>(ref && cache.get(1)->empty());
  cache.clear();
  const LruStats stats = LruCache<int, int>().stats();
  gives<std::size_t>(cache.size() + stats.capacity + stats.size);
  gives<std::uint64_t>(stats.compiles + stats.item_hits.at(0) + stats.lookups + stats.hits);
  gives<double>(stats.hit_rate());
  gives<std::string>(stats.text());
}

void shared_library(Cache& cache, const jit::CompileError& error) {
  using jit::SharedLibrary;
  static_assert(SharedLibrary::Language::c != SharedLibrary::Language::cxx);
  const SharedLibrary::Source source{
      .text = "", .flags = {"-O2"}, .language = SharedLibrary::Language::c, .compiler = "cc"};
  const SharedLibrary library(cache, source, Options());
  gives<int (*)(int)>(library.symbol<int(int)>("name"));
  gives<Path>(library.path());
  gives<Key>(library.key());
  gives<std::string_view>(error.log());
}

void object_store(Cache& cache, Bytes bytes, const Path& path) {
  using jit::ObjectStore;
  using Code = ObjectStore::Code;
  ObjectStore store(cache, "toolchain", "target");
  gives<std::optional<Code>>(ObjectStore(cache, "toolchain").lookup(1));
  gives<Code>(store.store(1, bytes));
  gives<Code>(store.store(1, "object"));
  gives<Code>(store.store_dynamic_library(1, path));
  gives<Code>(store.get_or_compile(1, [] { return std::string(); }));
  gives<Code>(store.get_or_compile(1, [] { return std::vector<std::byte>(); }, Options()));
  const Code code = store.get_or_compile(
      1, [](const Path& scratch) { return ObjectStore::DynamicLibrary{.path = scratch}; });
  gives<bool>(code.is_dynamic_library());
  gives<Bytes>(code.object());
  gives<std::vector<std::byte>>(code.writable_copy());
  gives<Path>(code.path());
  store.reject(1, "why");
  gives<Key>(store.key(1));
  gives<Path>(ObjectStore::proteus_directory());
  const ObjectStore::Stats stats = store.stats();
  gives<std::uint64_t>(stats.hits + stats.accesses);
  gives<std::string>(stats.text());
}

}  // namespace names
// NOLINTEND(misc-use-internal-linkage)
