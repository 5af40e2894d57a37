#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

struct SHA256state_st;  // NOLINT(readability-identifier-naming)

namespace hotstart {

class Sha256 {
 public:
  using Result = std::array<std::uint8_t, 32>;

  static Result of(std::string_view bytes) noexcept;

  Sha256();
  ~Sha256();

  void update(std::string_view bytes) noexcept;
  Result finish() noexcept;
  /// The digest of the bytes so far and then `last`, which leaves this as it is.
  [[nodiscard]] Result finish_copy_with(std::string_view last) const noexcept;

 private:
  std::unique_ptr<SHA256state_st> state_;
};

}  // namespace hotstart
