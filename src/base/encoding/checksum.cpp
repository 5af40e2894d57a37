#include "base/encoding/checksum.hpp"

#ifdef HOTSTART_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>  // Redirects the calls below to AVX2 or AVX-512, chosen at run time.
#else
#include <xxhash.h>
#endif

#include <new>

namespace hotstart {

Checksum checksum(std::string_view bytes) noexcept {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

ChecksumStream::ChecksumStream() : state_(XXH3_createState()) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(state_.get());
}

void ChecksumStream::update(std::string_view bytes) noexcept {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
}

Checksum ChecksumStream::finish() const noexcept {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return {hash.low64, hash.high64};
}

void ChecksumStream::Free::operator()(XXH3_state_s* state) const noexcept { XXH3_freeState(state); }

}  // namespace hotstart
