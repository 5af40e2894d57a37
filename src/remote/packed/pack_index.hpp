#pragma once

// Says which pack of a repository has each key, and where. docs/reference/format.md specifies it.

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/pack/format.hpp"

namespace hotstart::remote {

class PackIndex {
 public:
  using PackName = std::array<std::uint8_t, 16>;
  struct Row {
    pack::Extent extent;
    PackName pack;
  };

  /// Every reader holds it in memory. This is room for four million entries.
  static constexpr std::size_t kLargest = std::size_t{256} << 20;

  /// Throws wire::Malformed.
  static PackIndex parse(std::string_view bytes);
  [[nodiscard]] std::string encode() const;

  /// Null if there is none.
  [[nodiscard]] const Row* find(const Digest& key) const noexcept;
  /// Sorted by key.
  [[nodiscard]] const std::vector<Row>& rows() const noexcept { return rows_; }
  /// The new rows replace any of the same keys.
  void add(const PackName& pack, std::span<const pack::Extent> extents);
  void remove(const PackName& pack);

 private:
  std::vector<Row> rows_;
};

}  // namespace hotstart::remote
