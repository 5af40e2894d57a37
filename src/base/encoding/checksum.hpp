#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

struct XXH3_state_s;  // NOLINT(readability-identifier-naming)

namespace hotstart {

/// An XXH3-128 hash. It finds damage; it does not stop forgery.
struct Checksum {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  friend bool operator==(const Checksum&, const Checksum&) = default;
};

Checksum checksum(std::string_view bytes) noexcept;

/// `checksum` over bytes that come in pieces.
class ChecksumStream {
 public:
  ChecksumStream();

  void update(std::string_view bytes) noexcept;
  [[nodiscard]] Checksum finish() const noexcept;

 private:
  struct Free {
    void operator()(XXH3_state_s* state) const noexcept;
  };

  std::unique_ptr<XXH3_state_s, Free> state_;
};

}  // namespace hotstart
