#pragma once

#include <cstddef>
#include <cstring>

#include "hotstart/key.hpp"

namespace hotstart::detail {

struct DigestHash {
  std::size_t operator()(const Digest& digest) const noexcept {
    std::size_t word = 0;
    std::memcpy(&word, digest.data(), sizeof word);
    return word;
  }
};

}  // namespace hotstart::detail
