#include "base/encoding/sha256.hpp"

// The EVP interface would load OpenSSL's configuration and providers at the first digest, which
// costs more than a whole hit, and takes locks that a fork can leave held. The plain functions run
// the same assembly.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

namespace hotstart {

Sha256::Result Sha256::of(std::string_view bytes) noexcept {
  SHA256_CTX state;
  Result result;
  SHA256_Init(&state);
  SHA256_Update(&state, bytes.data(), bytes.size());
  SHA256_Final(result.data(), &state);
  return result;
}

Sha256::Sha256() : state_(std::make_unique<SHA256_CTX>()) { SHA256_Init(state_.get()); }

Sha256::~Sha256() = default;

void Sha256::update(std::string_view bytes) noexcept {
  SHA256_Update(state_.get(), bytes.data(), bytes.size());
}

Sha256::Result Sha256::finish() noexcept {
  Result result;
  SHA256_Final(result.data(), state_.get());
  return result;
}

Sha256::Result Sha256::finish_copy_with(std::string_view last) const noexcept {
  SHA256_CTX state = *state_;
  Result result;
  SHA256_Update(&state, last.data(), last.size());
  SHA256_Final(result.data(), &state);
  return result;
}

}  // namespace hotstart
