#include "cli/job_label.hpp"

#include <cstddef>

#include "adapters/directory/equipment.hpp"
#include "adapters/directory/packages.hpp"
#include "hotstart/key.hpp"
#include "toolchain/words.hpp"

namespace hotstart::cli {

// A script counts by its name, so that an edit does not lose what the rest of it still needs.
std::string label_of_job(const std::vector<std::string>& command) {
  toolchain::Words code{std::string(toolchain::file_name(command.front()))};
  for (std::size_t i = 1; i < command.size(); ++i) {
    const std::string& word = command[i];
    if (command[i - 1] == "-m" || command[i - 1] == "-c") {
      code.push_back(word);
    } else if (word.ends_with(".py") || word.ends_with(".sh")) {
      code.emplace_back(toolchain::file_name(word));
    }
  }
  const Key job("job", {{"code", code},
                        {"host", host()},
                        {"devices", directory::device_models()},
                        {"packages", directory::installed_packages(command.front())}});
  return "job-" + job.hex().substr(0, 16);
}

}  // namespace hotstart::cli
