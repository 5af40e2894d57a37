#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "entry/image.hpp"
#include "os/buffer.hpp"
#include "os/temporary_file.hpp"

namespace hotstart::entry {

/// Collects bytes that come in pieces: in a temporary file if they are many, and in memory if they
/// are few or the file fails.
class Spool {
 public:
  /// Makes a temporary file that can be mapped, or returns null. May be empty.
  using Place = std::function<std::unique_ptr<os::TemporaryFile>()>;

  /// The functions here throw os::Error only if memory runs out too, or the file cannot be read.
  Spool(std::uint64_t capacity, const Place& place);

  /// Within the capacity, and without leaving a gap.
  void write_at(std::uint64_t offset, std::string_view bytes);
  void append(std::string_view bytes) { write_at(size_, bytes); }

  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  /// What was written. It may be overwritten afterwards, but not extended.
  std::string_view view();
  /// A full spool as a verified entry. Throws wire::Malformed.
  ImagePtr into_image(const Digest& key) &&;

 private:
  void move_to_memory();

  std::uint64_t capacity_;
  std::uint64_t size_ = 0;
  std::unique_ptr<os::TemporaryFile> file_;
  std::optional<os::Buffer> buffer_;
};

}  // namespace hotstart::entry
