#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "remote/store.hpp"
#include "settings/key_text.hpp"
#include "settings/url.hpp"

namespace hotstart::remote {

using Signature = std::array<std::uint8_t, 64>;

/// All that needs libcurl or the whole of libcrypto. It is a shared module of its own, since
/// loading those takes longer than a local hit from a cold start. Its functions throw Fault.
class NetModule {
 public:
  /// Loads the module at the first call. It is never unloaded.
  static const NetModule& get();

  /// Gives the module this library's Interruption::check, as its own copy knows of no call.
  virtual void check_interruptions_with(void (*check)()) const = 0;

  /// For a Redis, S3, HTTP or Hub URL.
  [[nodiscard]] virtual std::unique_ptr<Store> open(const settings::Url& url,
                                                    const StoreOptions& options) const = 0;

  // Ed25519. A secret key is any 32 random bytes.
  [[nodiscard]] virtual settings::KeyBytes public_key(const settings::KeyBytes& secret) const = 0;
  [[nodiscard]] virtual Signature sign(const settings::KeyBytes& secret,
                                       std::string_view message) const = 0;
  [[nodiscard]] virtual bool verify(const settings::KeyBytes& signer, std::string_view message,
                                    const Signature& signature) const = 0;

 protected:
  ~NetModule() = default;
};

}  // namespace hotstart::remote

/// The module's one export. Null unless `version` is its own, as the interface is private.
extern "C" const hotstart::remote::NetModule* hotstart_net_module(const char* version);
