#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "base/encoding/wire.hpp"
#include "core/settings/config.hpp"
#include "core/settings/key_text.hpp"

namespace hotstart::parcel {

using Signature = std::array<std::uint8_t, 64>;

/// A secret key is any 32 random bytes.
class Ed25519 {
 public:
  [[nodiscard]] virtual settings::KeyBytes public_key(const settings::KeyBytes& secret) const = 0;
  [[nodiscard]] virtual Signature sign(const settings::KeyBytes& secret,
                                       std::string_view message) const = 0;
  [[nodiscard]] virtual bool verify(const settings::KeyBytes& signer, std::string_view message,
                                    const Signature& signature) const = 0;

 protected:
  ~Ed25519() = default;
};

/// A parcel that no trusted key has signed.
class Untrusted : public wire::Malformed {
 public:
  using wire::Malformed::Malformed;
};

/// Whose parcels this process accepts, and how it signs its own.
///
/// A signer trusts itself, and so takes nothing unsigned either. Otherwise it could fetch a
/// forgery, and then put its own name on it in a pack or a push.
class Trust {
 public:
  /// Accepts all, and signs nothing.
  Trust() = default;
  /// `load` is called only when there is something to sign or check. Throws UsageError if
  /// `signing_key` is not a file that holds a secret key.
  Trust(const settings::Config& config, const Ed25519& (*load)());

  [[nodiscard]] bool required() const noexcept { return secret_ || !trusted_.empty(); }
  [[nodiscard]] bool can_sign() const noexcept { return secret_.has_value(); }

  // These throw what `load` throws.
  [[nodiscard]] settings::KeyBytes own_key() const;
  [[nodiscard]] Signature sign(std::string_view message) const;
  /// Throws Untrusted.
  void check(const settings::KeyBytes& signer, std::string_view message,
             const Signature& signature) const;

 private:
  std::optional<settings::KeyBytes> secret_;
  std::vector<settings::KeyBytes> trusted_;
  const Ed25519& (*load_)() = nullptr;
};

}  // namespace hotstart::parcel
