#include "cli/report.hpp"

#include <memory>
#include <utility>

#include "base/os/clock.hpp"
#include "cli/terminal.hpp"

namespace hotstart::cli {

Command reporting_command(std::string name, std::string summary, std::vector<Parameter> parameters,
                          std::function<Report()> make) {
  const auto json = std::make_shared<bool>(false);
  parameters.push_back(json_flag(*json));
  return {.name = std::move(name),
          .summary = std::move(summary),
          .parameters = std::move(parameters),
          .run = [json, make = std::move(make)] {
            const Report report = make();
            print_output(*json ? as_json(report) : as_text(report, os::wall_now()));
            if (!report.remark.empty()) print_message(report.remark);
            return report.failed ? kFailure : kSuccess;
          }};
}

}  // namespace hotstart::cli
