// A command under the tracer, as `hotstart exec` runs it.

#include <fmt/core.h>
#include <unistd.h>

#include "adapters/exec/exec.hpp"
#include "seam.hpp"
#include "storm.hpp"

namespace hotstart::torture {

void run_traced(const Storm& storm, std::size_t slot, std::mt19937_64& random,
                const std::function<void()>& sabotage) {
  const fs::path checkout = storm.site.root / "checkouts" / std::to_string(::getpid());
  fs::remove_all(checkout);
  // Nothing in the command tells which header it will read, or what that says.
  const std::string number = std::to_string(below(random, 3));
  std::string expected = fmt::format("late{}\n", below(random, 2));
  write_text(checkout / "second/k.h", expected);
  fs::create_directory(checkout / "first");
  if (below(random, 3) == 0) write_text(checkout / "first/k.h", expected = "early\n");
  write_text(checkout / "k.c", "#include <k.h>\n");
  fs::current_path(checkout);

  for (const auto& [name, value] :
       {std::pair<const char*, std::string>{"DIR", storm.site.dir(host_of(slot))},
        {"REMOTE", storm.remotes.url(remote_of(slot))},
        {"MAX_SIZE", std::to_string(kBudget)},
        {"LEASE", fmt::format("{}ms", kLease.count())},
        {"TIMEOUT", fmt::format("{}ms", kTimeout.count())}}) {
    ::setenv(fmt::format("HOTSTART_{}", name).c_str(), value.c_str(), 1);
  }
  // A compiler is watched through seccomp, and any other program at each call.
  const exec::Request request{
      below(random, 2) == 0
          ? exec::Words{"gcc", "-E", "-P", "-DN=" + number, "-Ifirst", "-Isecond", "k.c", "-o",
                        "out"}
          : exec::Words{"sh", "-c", "{ cat first/k.h 2>&- || cat second/k.h; } >out", number}};
  exec::Result result;
  try {
    sabotage();
    result = exec::execute(request);
    saboteur = {};
  } catch (const UsageError& error) {
    // A settings file that is named and cannot be read is an error, and no fault of the cache.
    if (std::string_view(error.what()).find("HOTSTART_CONFIG") == std::string_view::npos) throw;
    saboteur = {};
    result = exec::execute(request);
  }
  require(result.outcome.status == 0,
          fmt::format("a traced command failed: {} {}", result.outcome.err, result.note));
  require(os::read_file("out") == expected, "a traced command's output is wrong");
  fs::remove_all(checkout);
}

}  // namespace hotstart::torture
