#include <memory>
#include <string>

#include "cli/cache_directory.hpp"
#include "cli/commands.hpp"
#include "cli/doctor_text.hpp"
#include "cli/report.hpp"
#include "cli/terminal.hpp"
#include "insight/doctor/diagnosis.hpp"
#include "toolchain/preload.hpp"

namespace hotstart::cli {
namespace {

struct DoctorOptions {
  bool json = false;
  std::string python;
};

/// It has no finding if all is well.
doctor::Section check_compilers() {
  doctor::Section section{"compilers"};
  if (toolchain::preload_variables("/proc/self/exe").empty()) {
    section.add(
        {doctor::Level::warning, "preload",
         "the compilers that a job starts are not cached, as the library for that cannot be loaded",
         "Install all of Hotstart, at a path with no space, colon or $"});
  }
  return section;
}

int run_doctor(const DoctorOptions& options) {
  Report::Table settings = settings_table({});
  Report::Table findings{"findings",
                         {{"topic", ""},
                          {"subject", ""},
                          {"check", ""},
                          {"level", ""},
                          {"text", ""},
                          {"fix", ""},
                          {"value", ""}}};
  std::uint64_t failures = 0;
  std::uint64_t warnings = 0;
  doctor::Section compilers;
  const auto loaded = [&](const settings::Config& config) {
    if (toolchain::is_switched_on(config)) compilers = check_compilers();
    settings = settings_table(config);
    if (!options.json) print_output(as_text({.tables = {settings}}, {}) + '\n');
  };
  const auto tell = [&](const doctor::Section& section) {
    for (const doctor::Finding& finding : section.findings) {
      failures += finding.level == doctor::Level::failure ? 1 : 0;
      warnings += finding.level == doctor::Level::warning ? 1 : 0;
      findings.rows.push_back(
          {std::string(section.topic), text_or_none(section.subject), std::string(finding.check),
           std::string(doctor::kLevelNames.at(static_cast<std::size_t>(finding.level))),
           finding.text, text_or_none(finding.fix),
           finding.value ? Report::Seconds(*finding.value) : Report::Datum()});
    }
    if (!options.json) print_output(as_text(section) + '\n');
  };
  doctor::diagnose(options.python, loaded, tell);
  if (!compilers.findings.empty()) tell(compilers);
  print_output(options.json
                   ? as_json({.facts = {{{"failures", ""}, failures}, {{"warnings", ""}, warnings}},
                              .tables = {settings, findings}})
                   : counted(failures, "failure") + ", " + counted(warnings, "warning") + '\n');
  return failures == 0 ? kSuccess : kFailure;
}

}  // namespace

Command doctor_command() {
  const auto options = std::make_shared<DoctorOptions>();
  return {.name = "doctor",
          .summary = "Check the settings, the directory, the remotes and the frameworks",
          .parameters = {{"--python", "The interpreter whose frameworks to check, if not python3",
                          &options->python, "PROGRAM"},
                         json_flag(options->json)},
          .run = [options] { return run_doctor(*options); },
          .examples =
              "# Find out what keeps this machine from hitting\n"
              "hotstart doctor --python .venv/bin/python\n"
              "# Try a remote before a fleet depends on it\n"
              "HOTSTART_REMOTE=redis://cache.internal:6379 hotstart doctor\n"};
}

}  // namespace hotstart::cli
