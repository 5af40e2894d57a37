#include <memory>
#include <string>

#include "cli/cache_directory.hpp"
#include "cli/commands.hpp"
#include "cli/progress_bar.hpp"
#include "cli/report.hpp"
#include "insight/report/output_file.hpp"
#include "insight/report/summary.hpp"

namespace hotstart::cli {
namespace {

Report write_page(const std::string& path) {
  const CacheDirectory cache = CacheDirectory::for_reading();
  const report::Summary summary =
      report::summarize(cache.layout, cache.budget, ProgressBar("Reading").watcher());
  const std::string page = report::as_page(summary);
  report::OutputFile(path, ".html").write(page);
  return {.facts = {{{"path", "Wrote"}, path},
                    {{"bytes", "Size"}, Report::Size{page.size()}},
                    {{"runs", "Runs"}, std::uint64_t{summary.runs.size()}}}};
}

}  // namespace

Command report_command() {
  const auto path = std::make_shared<std::string>("hotstart-report.html");
  return reporting_command(
      "report", "Write a web page of time saved, misses and the last runs",
      {{"[FILE]", "Where to, if not to hotstart-report.html", path.get()}},
      [path] { return write_page(*path); },
      "# Run a job, then see which of its processes compiled, waited and fetched\n"
      "hotstart run -- python train.py\n"
      "hotstart report train.html\n");
}

}  // namespace hotstart::cli
