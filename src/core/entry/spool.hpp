#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "base/os/buffer.hpp"
#include "core/entry/blob.hpp"

namespace hotstart::entry {

/// Collects bytes that come in pieces: in a file without a name if they are very many, and in
/// memory if they are not or the file fails.
class Spool {
 public:
  /// Returns a file of os::create_unnamed, or none. May be empty.
  using Place = std::function<os::Fd()>;

  /// Under a container's limit an allocation does not fail: the process is killed later instead.
  /// A file's pages can be given back, but the file costs a second copy and its writing.
  static constexpr std::uint64_t kTooLargeForMemory = std::uint64_t{128} << 20;

  /// `first`, then the system's places for temporary files.
  static std::vector<Place> places(const Place& first);

  /// The functions here throw os::Error only if memory runs out too, or the file cannot be read.
  Spool(std::uint64_t capacity, const Place& place);

  /// Within the capacity, and without leaving a gap.
  void write_at(std::uint64_t offset, std::string_view bytes);
  void append(std::string_view bytes) { write_at(size_, bytes); }

  [[nodiscard]] std::uint64_t size() const noexcept { return size_; }
  /// What was written. It may be overwritten afterwards, but not extended.
  std::string_view view();
  /// A full spool as a verified entry. Throws wire::Malformed.
  BlobPtr into_blob(const Digest& key) &&;

 private:
  void move_to_memory();

  std::uint64_t capacity_;
  std::uint64_t size_ = 0;
  os::Fd file_;
  std::optional<os::Buffer> buffer_;
};

/// Copies `size` bytes of a file from `offset`, and verifies the copy. Throws wire::Malformed and
/// os::Error.
BlobPtr read_blob(const os::Fd& file, std::uint64_t offset, std::uint64_t size, const Digest& key,
                  const Spool::Place& place);

}  // namespace hotstart::entry
