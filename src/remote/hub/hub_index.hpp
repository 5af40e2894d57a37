#pragma once

// What Hotstart keeps in a repository of the Hugging Face Hub; docs/hub.md is its specification.
//
//   hotstart/v1/index                          says which pack has each key, and where
//   hotstart/v1/packs/<2 hex>/<32 hex>.hotpack never changed

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/pack/format.hpp"

namespace hotstart::remote {

class HubIndex {
 public:
  using PackName = std::array<std::uint8_t, 16>;
  struct Row {
    pack::Extent extent;
    PackName pack;
  };

  static constexpr std::string_view kPath = "hotstart/v1/index";
  /// Every reader holds it in memory. This is room for four million entries.
  static constexpr std::size_t kLargest = std::size_t{256} << 20;

  static std::string path_of(const PackName& pack);
  /// Throws wire::Malformed.
  static HubIndex parse(std::string_view bytes);
  [[nodiscard]] std::string encode() const;

  /// Null if there is none.
  [[nodiscard]] const Row* find(const Digest& key) const noexcept;
  /// Sorted by key.
  [[nodiscard]] const std::vector<Row>& rows() const noexcept { return rows_; }
  /// The new rows replace any of the same keys.
  void add(const PackName& pack, std::span<const pack::Extent> extents);

 private:
  std::vector<Row> rows_;
};

}  // namespace hotstart::remote
