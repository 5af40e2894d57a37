// The C++ side of test_cpp_agreement.py: `hotstart_cpp_peer DIRECTORY FILE` prints the member "by"
// of one key's entry, which it compiles if there is none.

#include <cstdint>
#include <iostream>
#include <limits>
#include <span>

#include "hotstart/cache.hpp"

int main(int argc, char** argv) {
  using hotstart::Value;
  if (argc != 3) return 2;
  const hotstart::Key key(
      "agreed",
      {{"plain", Value::list({nullptr, true, -1, std::numeric_limits<std::uint64_t>::max(), -0.0})},
       {"text", "é"},
       {"bytes", std::as_bytes(std::span("ab", 2))},
       {"map", Value::map({{"b", 1}, {2, Value::list({})}})},
       {"enum", Value::typed("signal.Signals", Value::list({"SIGINT", 2}))},
       {"object", Value::typed("kernels.Tile", 16)},
       {"file", hotstart::File(argv[2])},
       {"host", hotstart::host()}});
  hotstart::Cache cache({.dir = argv[1]});
  std::cout << cache.get_or_compile(key, [] { return hotstart::Files{{"by", "C++"}}; }).text("by");
}
