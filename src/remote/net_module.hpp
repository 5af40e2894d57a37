#pragma once

#include <memory>

#include "core/parcel/trust.hpp"
#include "core/settings/url.hpp"
#include "remote/store.hpp"

namespace hotstart::remote {

/// All that needs libcurl or the whole of libcrypto. It is a shared module of its own, since
/// loading those takes longer than a local hit from a cold start. Its functions throw Fault.
class NetModule : public parcel::Ed25519 {
 public:
  /// Loads the module at the first call. It is never unloaded.
  static const NetModule& get();

  /// Gives the module this library's Interruption::check, as its own copy knows of no call.
  virtual void check_interruptions_with(void (*check)()) const = 0;

  /// For a server's URL.
  [[nodiscard]] virtual std::unique_ptr<Store> open(const settings::Url& url,
                                                    const StoreOptions& options) const = 0;

 protected:
  ~NetModule() = default;
};

/// Throws UsageError for a bad `signing_key`.
inline parcel::Trust trust_of(const settings::Config& config) {
  return {config, []() -> const parcel::Ed25519& { return NetModule::get(); }};
}

}  // namespace hotstart::remote

/// The module's one export. Null unless `version` is its own, as the interface is private.
extern "C" const hotstart::remote::NetModule* hotstart_net_module(const char* version);
