// Compiles a function at run time and calls it. A second run starts no compiler.

#include <hotstart/jit/shared_library.hpp>
#include <iostream>

int main() {
  hotstart::Cache cache;
  const hotstart::jit::SharedLibrary library(
      cache, {.text = R"(extern "C" int scale(int x) { return FACTOR * x; })",
              .flags = {"-O2", "-DFACTOR=6"}});

  const int answer = library.symbol<int(int)>("scale")(7);
  std::cout << answer << ", after " << cache.stats().compiles << " compiles\n";
  return answer == 42 ? 0 : 1;
}
