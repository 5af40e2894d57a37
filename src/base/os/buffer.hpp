#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "base/os/file.hpp"

namespace hotstart::os {

/// Owns a block of bytes: on the heap, in pages of its own, or in a file that has no name.
class Buffer {
 public:
  /// From this size on, a block has pages of its own, which may be huge ones.
  static constexpr std::size_t kLarge = std::size_t{2} << 20;

  /// From this size on, a block starts on a page.
  static constexpr std::size_t kPageAligned = std::size_t{64} << 10;

  /// Uninitialized, and aligned to at least 64 bytes. Throws std::bad_alloc.
  static Buffer allocate(std::size_t size);
  /// Read-only. Only for a file of `create_unnamed`: any other could be cut or changed by whoever
  /// can open it, and the holder would then get SIGBUS or other bytes.
  static Buffer map(const Fd& file, std::size_t size);

  Buffer(Buffer&& other) noexcept
      : block_(std::exchange(other.block_, nullptr)),
        data_(other.data_),
        size_(other.size_),
        kind_(other.kind_) {}
  Buffer& operator=(Buffer&&) = delete;
  ~Buffer();

  /// Only for one that is not large.
  void remove_prefix(std::size_t size) noexcept {
    data_ += size;
    size_ -= size;
  }

  [[nodiscard]] char* data() noexcept { return data_; }
  [[nodiscard]] std::string_view view() const noexcept { return {data_, size_}; }
  [[nodiscard]] bool maps_file() const noexcept { return kind_ == Kind::file; }

 private:
  enum class Kind : std::uint8_t { heap, pages, file };

  Buffer(void* block, char* data, std::size_t size, Kind kind) noexcept
      : block_(block), data_(data), size_(size), kind_(kind) {}

  void* block_;
  char* data_;
  std::size_t size_;
  Kind kind_;
};

}  // namespace hotstart::os
