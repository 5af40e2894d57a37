#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "base/encoding/checksum.hpp"
#include "base/os/file.hpp"
#include "hotstart/detail/mutex.hpp"
#include "hotstart/key.hpp"

namespace hotstart::key {

/// File digests that a machine's processes share, in one file of fixed size. Nothing is locked:
/// each slot has a checksum, and a slot that is torn, damaged or overwritten costs a rehash.
/// No function throws.
class DigestTable {
 public:
  /// With a `mode` of 0 it is only read.
  DigestTable(std::string path, mode_t mode) : path_(std::move(path)), mode_(mode) {}

  [[nodiscard]] std::optional<Digest> find(const Checksum& file_state) noexcept;
  void store(const Checksum& file_state, const Digest& digest) noexcept;

 private:
  const os::Fd* file(bool create);

  std::string path_;
  mode_t mode_;
  detail::Mutex opening_;
  std::atomic<bool> open_{false};
  os::Fd file_;
};

}  // namespace hotstart::key
