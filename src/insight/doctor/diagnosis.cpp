#include "insight/doctor/diagnosis.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/encoding/readable.hpp"
#include "core/disk/lease_files.hpp"
#include "hotstart/error.hpp"
#include "insight/doctor/checks.hpp"
#include "remote/net_module.hpp"

namespace hotstart::doctor {
namespace {

void check_switches(const settings::Config& config, Section& section) {
  for (const std::string& warning : config.warnings) {
    section.add({Level::warning, "names", warning, "Correct it, or take it out"});
  }
  if (config.disable) {
    section.add({Level::warning, "disable", "disable is on, so every call compiles",
                 "Set HOTSTART_DISABLE=off, or take it out of the file"});
  }
  if (config.readonly) {
    section.add({Level::note, "readonly", "readonly is on, so what is compiled is not kept"});
  }
  if (config.require_hit) {
    section.add({Level::note, "require_hit", "require_hit is on, so a miss is an error"});
  }
}

std::optional<parcel::Trust> check_trust(const settings::Config& config, Section& section) {
  try {
    parcel::Trust trust = remote::trust_of(config);
    const auto file = config.signing_key ? os::status(*config.signing_key) : std::nullopt;
    if (file && (file->mode & S_IROTH) != 0) {
      section.add({Level::warning, "signing_key", "every user can read the signing key",
                   "chmod o-rw " + shell_word(config.signing_key->native())});
    }
    return trust;
  } catch (const UsageError& error) {
    section.add({Level::failure, "signing_key", error.what(),
                 "Name a key that this user can read. The remotes are checked once that is done"});
    return std::nullopt;
  }
}

void check_tiers(const settings::Config& config, const settings::DirectoryChoice& choice,
                 const std::optional<parcel::Trust>& trust,
                 const std::function<void(const Section&)>& tell) {
  tell(check_directory(config, choice));
  const os::Duration silence = os::saturate(config.lease);
  Section leases{"leases"};
  // A directory that cannot be read has been reported.
  os::attempt([&] {
    if (!choice.dir) return;
    const disk::LeaseFiles files(disk::Layout(*choice.dir, 0), silence);
    check_leases(choice.dir->native(), files.holdings().value(), silence, leases);
  });
  if (trust) {
    const remote::Context context{.trust = *trust,
                                  .store = {.timeout = os::saturate(config.timeout),
                                            .lease = silence,
                                            .file_mode = config.file_mode()},
                                  .largest_entry = config.max_size,
                                  .place = {}};
    for (const settings::Url& url : config.remotes) tell(check_remote(url, context, leases));
  }
  if (leases.findings.empty()) leases.add({Level::ok, "none", "nothing is being compiled"});
  tell(leases);
}

}  // namespace

void diagnose(const std::string& python, const std::function<void(const settings::Config&)>& loaded,
              const std::function<void(const Section&)>& tell) {
  Section section{"settings"};
  std::optional<settings::Config> config;
  try {
    config = settings::load_config();
  } catch (const UsageError& error) {
    section.add({Level::failure, "values", error.what(),
                 "Correct it. The directory and the remotes are checked once that is done"});
    tell(section);
  }
  if (config) {
    const auto choice = settings::choose_directory(*config, /*create=*/false);
    settings::Config shown = *config;
    shown.dir = choice.dir;
    loaded(shown);
    section.add({Level::ok, "values", "every value is valid"});
    check_switches(*config, section);
    const auto trust = check_trust(*config, section);
    tell(section);
    check_tiers(*config, choice, trust, tell);
  }
  tell(check_frameworks(python));
}

}  // namespace hotstart::doctor
