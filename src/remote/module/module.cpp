#include <string_view>

#include "remote/http/http_store.hpp"
#include "remote/hub/hub_store.hpp"
#include "remote/module/ed25519.hpp"
#include "remote/module/waiting.hpp"
#include "remote/net_module.hpp"
#include "remote/redis/store.hpp"
#include "remote/s3/s3_store.hpp"

namespace hotstart::net {
namespace {

// It has no destructor to run at exit.
class Module final : public remote::NetModule {
 public:
  void check_interruptions_with(void (*check)()) const override { check_interruption = check; }

  [[nodiscard]] std::unique_ptr<remote::Store> open(
      const settings::Url& url, const remote::StoreOptions& options) const override {
    using Kind = settings::Url::Kind;
    switch (url.kind) {
      case Kind::redis:
        return redis::open_store(url, options);
      case Kind::http:
        return open_http_store(url, options);
      case Kind::s3:
        return open_s3_store(url, options);
      case Kind::hub:
        return open_hub_store(url, options);
      default:
        throw Fault(Fault::Kind::refused, "it is not the URL of a server");
    }
  }

  [[nodiscard]] settings::KeyBytes public_key(const settings::KeyBytes& secret) const override {
    return ed25519::public_key(secret);
  }

  [[nodiscard]] parcel::Signature sign(const settings::KeyBytes& secret,
                                       std::string_view message) const override {
    return ed25519::sign(secret, message);
  }

  [[nodiscard]] bool verify(const settings::KeyBytes& signer, std::string_view message,
                            const parcel::Signature& signature) const override {
    return ed25519::verify(signer, message, signature);
  }
};

}  // namespace
}  // namespace hotstart::net

extern "C" [[gnu::visibility("default")]] const hotstart::remote::NetModule* hotstart_net_module(
    const char* version) {
  static constinit const hotstart::net::Module module;
  return std::string_view(version) == HOTSTART_VERSION ? &module : nullptr;
}
