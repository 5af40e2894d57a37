#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "hotstart/detail/export.hpp"

namespace hotstart {

namespace detail {
struct Access;
class EntryData;
}  // namespace detail

/// A verified, immutable set of named members. Copies are cheap and may be used from any thread.
/// Every view and path that it gives stays valid for as long as a copy is held, even if the entry
/// is evicted or its Cache destroyed.
///
/// Functions that take a name throw UsageError if there is no such member.
class HOTSTART_API Entry {
 public:
  [[nodiscard]] std::span<const std::byte> operator[](std::string_view name) const;
  [[nodiscard]] std::string_view text(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const noexcept;
  /// In byte order.
  [[nodiscard]] std::vector<std::string_view> names() const;
  /// The permission bits of a member that was stored from a File, else 0644.
  [[nodiscard]] std::filesystem::perms mode(std::string_view name) const;

  /// The member as a file, for `dlopen` and for tools that want one. It is verified, and must not
  /// be written to. Its file name is the member's, if that is a plain one. In the child of a fork,
  /// ask again: the parent's path is safe only while the parent holds the entry.
  [[nodiscard]] std::filesystem::path path(std::string_view name) const;

  [[nodiscard]] std::chrono::nanoseconds compile_time() const noexcept;

 private:
  friend struct detail::Access;

  explicit Entry(std::shared_ptr<const detail::EntryData> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::EntryData> data_;
};

}  // namespace hotstart
