#include <openssl/err.h>
#include <openssl/evp.h>

#include <memory>
#include <string_view>

#include "remote/module/libraries.hpp"
#include "remote/module/stores.hpp"
#include "remote/module/waiting.hpp"
#include "remote/net_module.hpp"

namespace hotstart::net {
namespace {

using KeyPtr = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using ContextPtr = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

void require(bool success) {
  if (success) return;
  ERR_clear_error();
  throw Fault(Fault::Kind::refused, "this system's OpenSSL refuses to do Ed25519");
}

KeyPtr load(decltype(&EVP_PKEY_new_raw_public_key) make, const settings::KeyBytes& bytes) {
  KeyPtr key(make(EVP_PKEY_ED25519, nullptr, bytes.data(), bytes.size()), EVP_PKEY_free);
  require(key != nullptr);
  return key;
}

ContextPtr start(decltype(&EVP_DigestSignInit) init, const KeyPtr& key) {
  ContextPtr context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require(context && init(context.get(), nullptr, nullptr, nullptr, key.get()) == 1);
  return context;
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

// It has no destructor to run at exit.
class Module final : public remote::NetModule {
 public:
  void check_interruptions_with(void (*check)()) const override { check_interruption = check; }

  [[nodiscard]] std::unique_ptr<remote::Store> open(
      const settings::Url& url, const remote::StoreOptions& options) const override {
    using Kind = settings::Url::Kind;
    switch (url.kind) {
      case Kind::redis:
        return open_redis_store(url, options);
      case Kind::http:
        return open_http_store(url, options);
      case Kind::s3:
        return open_s3_store(url, options);
      case Kind::hub:
        return open_hub_store(url, options);
      case Kind::gcs:
        return open_gcs_store(url, options);
      case Kind::oci:
        return open_oci_store(url, options);
      default:
        throw Fault(Fault::Kind::refused, "it is not the URL of a server");
    }
  }

  [[nodiscard]] settings::KeyBytes public_key(const settings::KeyBytes& secret) const override {
    const LibraryCall call;
    settings::KeyBytes result{};
    std::size_t size = result.size();
    const KeyPtr key = load(EVP_PKEY_new_raw_private_key, secret);
    require(EVP_PKEY_get_raw_public_key(key.get(), result.data(), &size) == 1);
    return result;
  }

  [[nodiscard]] parcel::Signature sign(const settings::KeyBytes& secret,
                                       std::string_view message) const override {
    const LibraryCall call;
    parcel::Signature result{};
    std::size_t size = result.size();
    const ContextPtr context =
        start(EVP_DigestSignInit, load(EVP_PKEY_new_raw_private_key, secret));
    require(EVP_DigestSign(context.get(), result.data(), &size, bytes_of(message),
                           message.size()) == 1);
    return result;
  }

  [[nodiscard]] bool verify(const settings::KeyBytes& signer, std::string_view message,
                            const parcel::Signature& signature) const override {
    const LibraryCall call;
    const ContextPtr context =
        start(EVP_DigestVerifyInit, load(EVP_PKEY_new_raw_public_key, signer));
    const bool valid = EVP_DigestVerify(context.get(), signature.data(), signature.size(),
                                        bytes_of(message), message.size()) == 1;
    if (!valid) ERR_clear_error();  // The program may share this thread's queue.
    return valid;
  }
};

}  // namespace
}  // namespace hotstart::net

extern "C" [[gnu::visibility("default")]] const hotstart::remote::NetModule* hotstart_net_module(
    const char* version) {
  static constinit const hotstart::net::Module module;
  return std::string_view(version) == HOTSTART_VERSION ? &module : nullptr;
}
