#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "os/file.hpp"

namespace hotstart::os {

/// Owns a block of bytes: on the heap, in pages of its own, or mapped from a file.
class Buffer {
 public:
  /// From this size on, a mapping is cheaper than a copy into fresh memory.
  static constexpr std::size_t kLarge = std::size_t{2} << 20;

  /// Uninitialized. Aligned to 64 bytes, or to a page if large. Throws std::bad_alloc.
  static Buffer allocate(std::size_t size);
  /// Read-only. If the file is later cut in place, reading the lost part raises SIGBUS.
  static Buffer map(const Fd& file, std::size_t size);
  /// A part of a mapped file, which stays mapped for as long as any part of it is held.
  static Buffer borrow(std::shared_ptr<const Buffer> mapping, std::string_view part) noexcept {
    Buffer borrowed(nullptr, mapping->data_ + (part.data() - mapping->data_), part.size(),
                    Kind::file);
    borrowed.lender_ = std::move(mapping);
    return borrowed;
  }

  Buffer(Buffer&& other) noexcept
      : block_(std::exchange(other.block_, nullptr)),
        data_(other.data_),
        size_(other.size_),
        kind_(other.kind_),
        lender_(std::move(other.lender_)) {}
  Buffer& operator=(Buffer&&) = delete;
  ~Buffer();

  /// Reads a mapped file in now, so that a bad sector is an os::Error and not a SIGBUS.
  void load() const;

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
  std::shared_ptr<const Buffer> lender_;
};

}  // namespace hotstart::os
