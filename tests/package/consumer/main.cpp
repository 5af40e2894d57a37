// Crosses the shared library's boundary in each way: calls, templates and an exception.

#include <hotstart/hotstart.hpp>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  hotstart::Cache cache({.dir = argv[1]});
  const hotstart::Key key("kernel", {{"flags", "-O2"}, {"host", hotstart::host()}});
  const auto entry = cache.get_or_compile(key, [] { return hotstart::Files{{"out", "code"}}; });
  std::cout << entry.text("out") << ", " << cache.stats().compiles << " compiled";

  hotstart::Memo<int, int> memo;
  std::cout << ", memo " << *memo.get_or_compile(7, [] { return 49; });
  hotstart::LruCache<int, int> lru;
  std::cout << ", lru " << *lru.get_or_compile(8, [] { return 64; });

  try {
    hotstart::Settings().set("max_size", "plenty");
  } catch (const hotstart::UsageError&) {
    std::cout << ", refused\n";
  }
}
