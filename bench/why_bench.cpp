// `stats` and `why` against the size of the cache. All entries have one name, which is the worst
// case for the search of the nearest.

#include <filesystem>
#include <stdexcept>

#include "base/os/process.hpp"
#include "base/os/scratch.hpp"
#include "hotstart/cache.hpp"
#include "report.hpp"

namespace hotstart::bench {
namespace {

Key kernel(std::size_t number, const char* level) {
  return Key("kernel", {{"number", number},
                        {"source", fmt::format("kernel_{}.c", number)},
                        {"flags", Value::list({level, "-g"})},
                        {"host", host()}});
}

class UsedCache {
 public:
  UsedCache(const std::filesystem::path& dir, std::size_t entries)
      : dir_(dir), cache_({.dir = dir, .memory_size = 0}), missed_(kernel(entries - 1, "-O3")) {
    for (std::size_t number = 0; number < entries; ++number) {
      cache_.get_or_compile(kernel(number, "-O2"), [] { return Files{{"out", "code"}}; });
    }
    static_cast<void>(cache_.claim(missed_));
    if (cache_.stats().entries != entries) throw std::runtime_error("the cache is not full");
  }

  void stats() const { run({HOTSTART_CLI, "stats"}, "Hit rate"); }
  void why() const { run({HOTSTART_CLI, "why"}, kChange); }
  void why_key() const { run({HOTSTART_CLI, "why", missed_.hex().substr(0, 12)}, kChange); }
  void why_call() const { expect(cache_.why(missed_), kChange); }

 private:
  static constexpr std::string_view kChange = "flags: -O2 -> -O3";

  static void expect(const std::string& text, std::string_view part) {
    if (text.find(part) == std::string::npos) throw std::runtime_error("a wrong answer: " + text);
  }

  void run(const std::vector<std::string>& words, std::string_view part) const {
    const std::vector<std::string> environment{"HOTSTART_DIR=" + dir_.native()};
    expect(os::run({.words = words, .environment = environment}).out, part);
  }

  std::filesystem::path dir_;
  Cache cache_;
  Key missed_;
};

}  // namespace
}  // namespace hotstart::bench

int main() {
  namespace bench = hotstart::bench;
  using bench::UsedCache;
  const hotstart::os::ScratchDirectory root({"/var/tmp"});
  const UsedCache large(root.path() / "large", 100'000);
  const UsedCache small(root.path() / "small", 1000);
  for (const auto& [name, ask] : {std::pair("hotstart stats", &UsedCache::stats),
                                  {"hotstart why", &UsedCache::why},
                                  {"hotstart why KEY", &UsedCache::why_key},
                                  {"Cache::why", &UsedCache::why_call}}) {
    const auto [ours, theirs] = bench::best_times(
        15, 3, [&, ask = ask] { (large.*ask)(); }, [&, ask = ask] { (small.*ask)(); });
    bench::report({fmt::format("{}, 100,000 entries", name), "ms", ours / 1e6, "1,000 entries",
                   theirs / 1e6, 2.0});
  }
}
