// libFuzzer's entry to each parser that we wrote. FUZZ_PARSER names one, and FUZZ_CORPUS may name a
// directory for its first inputs. A parser may only return, or throw its own error.

#include <fmt/core.h>

#include "base/os/identity.hpp"
#include "parser.hpp"

namespace hotstart::fuzz {
namespace {

std::vector<Parser> parsers() {
  std::vector<Parser> all;
  for (const auto& group : {format_parsers(), text_parsers(), bookkeeping_parsers(),
                            service_parsers(), web_parsers(), build_parsers(), redis_parsers()}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

/// Without a name it lists the parsers, and exits.
auto choose_parser() {
  const auto name = os::environment("FUZZ_PARSER");
  for (const Parser& parser : parsers()) {
    if (!name) fmt::print("{}\n", parser.name);
    if (parser.name != name) continue;
    const auto corpus = os::environment("FUZZ_CORPUS");
    for (std::size_t i = 0; corpus && i < parser.samples.size(); ++i) {
      write_file(fmt::format("{}/sample-{}", *corpus, i), parser.samples[i]);
    }
    return parser.parse;
  }
  if (name) fmt::print(stderr, "there is no parser '{}'\n", *name);
  std::exit(name ? 2 : 0);
}

void (*chosen)(std::string_view) = nullptr;

}  // namespace
}  // namespace hotstart::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  hotstart::fuzz::chosen = hotstart::fuzz::choose_parser();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  hotstart::fuzz::chosen({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
