#include "core/parcel/trust.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/os/file.hpp"
#include "core/settings/units.hpp"
#include "hotstart/error.hpp"

namespace hotstart::parcel {

Trust::Trust(const settings::Config& config, const Ed25519& (*load)())
    : trusted_(config.trusted_keys), load_(load) {
  if (!config.signing_key) return;
  const std::string& path = config.signing_key->native();
  std::string problem = path + " holds no secret key";
  try {
    const auto text = os::read_file(path, 1024);
    if (!text) throw os::Error(ENOENT, "read", path);
    secret_ = settings::parse_key_text(settings::kSecretKeyLabel, settings::trim(*text));
  } catch (const os::Error& error) {
    problem = error.what();
  }
  if (!secret_) {
    throw UsageError(fmt::format(
        "bad value for the setting signing_key: {}. `hotstart keygen` makes such a file", problem));
  }
}

settings::KeyBytes Trust::own_key() const { return load_().public_key(secret_.value()); }

Signature Trust::sign(std::string_view message) const {
  return load_().sign(secret_.value(), message);
}

void Trust::check(const settings::KeyBytes& signer, std::string_view message,
                  const Signature& signature) const {
  if (signer == settings::KeyBytes{}) throw Untrusted("it is unsigned");
  if (std::ranges::count(trusted_, signer) == 0 && !(secret_ && signer == own_key())) {
    throw Untrusted(fmt::format("its signer {} is not in trusted_keys",
                                settings::key_text(settings::kPublicKeyLabel, signer)));
  }
  if (!load_().verify(signer, message, signature)) {
    throw Untrusted("its signature is wrong");
  }
}

}  // namespace hotstart::parcel
