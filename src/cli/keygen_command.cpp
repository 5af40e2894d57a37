#include <fmt/core.h>
#include <sys/random.h>

#include <cerrno>
#include <memory>
#include <string>

#include "base/os/file.hpp"
#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "core/parcel/trust.hpp"
#include "hotstart/error.hpp"
#include "remote/net_module.hpp"

namespace hotstart::cli {
namespace {

struct KeygenOptions {
  std::string path;
  bool show = false;
};

settings::KeyBytes create_key(const std::string& path) {
  settings::KeyBytes secret;
  if (::getrandom(secret.data(), secret.size(), 0) != std::ssize(secret)) {
    throw os::Error(errno, "get random bytes");
  }
  const settings::KeyBytes public_key = remote::NetModule::get().public_key(secret);
  const os::Fd file = os::create_exclusive(path, 0600);
  if (!file) {
    throw Error(fmt::format(
        "{} exists, and a key is never overwritten. Name a new file, or add --show", path));
  }
  try {
    file.write_at(0, settings::key_text(settings::kSecretKeyLabel, secret) + '\n');
    file.sync();
  } catch (const os::Error& error) {
    os::attempt([&] { os::unlink(path); });
    throw os::Error(error.code().value(), "write", path);
  }
  return public_key;
}

settings::KeyBytes public_key_in(const std::string& path) {
  settings::Config config;
  config.signing_key = path;
  return remote::trust_of(config).own_key();
}

Report keygen(const KeygenOptions& options) {
  const auto public_key = options.show ? public_key_in(options.path) : create_key(options.path);
  return {
      .facts = {{{"signing_key", "signing_key"}, std::filesystem::absolute(options.path).native()},
                {{"public_key", "trusted_keys"},
                 settings::key_text(settings::kPublicKeyLabel, public_key)}}};
}

}  // namespace

Command keygen_command() {
  const auto options = std::make_shared<KeygenOptions>();
  return reporting_command(
      "keygen", "Make a key to sign entries with, and print its public half",
      {{"FILE", "Where the secret key goes", &options->path},
       {"--show", "Only print the public half of the key that FILE holds", &options->show}},
      [options] { return keygen(*options); },
      "# Make the key of a build host. Other hosts set trusted_keys to what this prints\n"
      "hotstart keygen ~/.config/hotstart/signing.key\n");
}

}  // namespace hotstart::cli
