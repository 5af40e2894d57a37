#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "encoding/wire.hpp"
#include "remote/net_module.hpp"
#include "settings/config.hpp"

namespace hotstart::remote {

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
  /// Throws UsageError if `signing_key` is not a file that holds a secret key.
  explicit Trust(const settings::Config& config);

  [[nodiscard]] bool required() const noexcept { return secret_ || !trusted_.empty(); }
  [[nodiscard]] bool can_sign() const noexcept { return secret_.has_value(); }

  // These throw Fault if the network module cannot be loaded.
  [[nodiscard]] settings::KeyBytes own_key() const;
  [[nodiscard]] Signature sign(std::string_view message) const;
  /// Throws Untrusted.
  void check(const settings::KeyBytes& signer, std::string_view message,
             const Signature& signature) const;

 private:
  std::optional<settings::KeyBytes> secret_;
  std::vector<settings::KeyBytes> trusted_;
};

}  // namespace hotstart::remote
