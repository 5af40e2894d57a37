#include <fmt/core.h>

#include "base/encoding/readable.hpp"
#include "insight/doctor/checks.hpp"
#include "insight/doctor/python_rows.hpp"

namespace hotstart::doctor {
namespace {

/// For a row of python/hotstart/_install/fit.py.
Finding framework_finding(const PythonRows::Row& row, const std::string& python) {
  const auto& [verdict, name, version, detail, feature] = row;
  const std::string framework = (version.empty() ? name : name + ' ' + version) +
                                (feature.empty() ? "" : " (" + feature + ')');
  const std::string upgrade =
      fmt::format("Upgrade Hotstart, or use a version of {} that its manual lists", name);
  if (verdict == "fits") {
    return {Level::ok, "hooks",
            framework + ": every hook fits" + (detail.empty() ? "" : ". Tested on " + detail)};
  }
  if (verdict == "misfit") {
    return {Level::failure, "hooks",
            fmt::format("{} will not be cached, as a hook does not fit: {}", framework, detail),
            upgrade};
  }
  if (verdict == "unreached") {
    return {
        Level::warning, "hooks",
        fmt::format("{}: a part that is to be hooked cannot be imported. {}", framework, detail),
        upgrade};
  }
  return {Level::warning, "import", fmt::format("{} cannot be imported: {}", framework, detail),
          fmt::format("See the whole error with {} -c 'import {}'", shell_word(python), name)};
}

}  // namespace

Section check_frameworks(const std::string& python) {
  Section section{"frameworks", python.empty() ? "python3" : python};
  PythonRows answer;
  try {
    answer = python_rows(section.subject, "hotstart._install.fit");
  } catch (const os::Error& error) {
    answer.failure = error.what();
  }
  if (answer.rows.empty()) {
    // A user of the C++ library has no need of Python.
    section.add({python.empty() ? Level::note : Level::failure, "package",
                 "Hotstart's Python package does not run there: " + answer.failure,
                 "Install it for your program's Python, and name that with --python"});
    return section;
  }
  section.subject = answer.rows.front()[1];
  if (const std::string& version = answer.rows.front()[2]; version != HOTSTART_VERSION) {
    section.add({Level::warning, "package",
                 fmt::format("it has Hotstart {}, and this program is " HOTSTART_VERSION, version),
                 "Use the hotstart program that came with the package"});
  }
  if (answer.rows.front()[3] == "enabled") {
    section.add({Level::ok, "enabled", "hotstart enable has switched on each of its processes"});
  }
  for (std::size_t i = 1; i < answer.rows.size(); ++i) {
    section.add(framework_finding(answer.rows[i], section.subject));
  }
  if (answer.rows.size() == 1) {
    section.add({Level::note, "none", "it has no framework for which there is an adapter",
                 "If your program runs on another Python, name that with --python"});
  }
  return section;
}

}  // namespace hotstart::doctor
