#include "remote/gcs/jwt.hpp"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <memory>

#include "remote/module/libraries.hpp"
#include "remote/store.hpp"

namespace hotstart::net {
namespace {

unsigned char* writable_bytes(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

std::string base64_for_urls(std::string bytes) {
  std::string text(((bytes.size() + 2) / 3 * 4) + 1, '\0');
  text.resize(
      EVP_EncodeBlock(writable_bytes(text), writable_bytes(bytes), static_cast<int>(bytes.size())));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::string rsa_signature(std::string message, const std::string& private_key) {
  const LibraryCall call;
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(
      BIO_new_mem_buf(private_key.data(), static_cast<int>(private_key.size())), BIO_free);
  // Or OpenSSL would ask the terminal for an encrypted key's password.
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(text.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  if (key && context && EVP_PKEY_base_id(key.get()) == EVP_PKEY_RSA &&
      EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1) {
    std::size_t size = EVP_PKEY_size(key.get());
    std::string signature(size, '\0');
    if (EVP_DigestSign(context.get(), writable_bytes(signature), &size, writable_bytes(message),
                       message.size()) == 1) {
      return signature.substr(0, size);
    }
  }
  ERR_clear_error();
  throw Fault(Fault::Kind::refused, "its private_key is not an RSA key in PEM");
}

}  // namespace

std::string signed_jwt(const Json& claims, const std::string& private_key,
                       const std::string& key_id) {
  Json header{{"alg", "RS256"}, {"typ", "JWT"}};
  if (!key_id.empty()) header["kid"] = key_id;
  const std::string message = base64_for_urls(header.dump()) + '.' + base64_for_urls(claims.dump());
  return message + '.' + base64_for_urls(rsa_signature(message, private_key));
}

}  // namespace hotstart::net
