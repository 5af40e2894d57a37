#pragma once

#include <atomic>
#include <memory>
#include <string_view>
#include <utility>

#include "entry/format.hpp"
#include "entry/private_files.hpp"
#include "os/buffer.hpp"

namespace hotstart::entry {

/// The bytes of one whole entry, in a copy that nobody else can change. Tiers trade in these; an
/// Entry is one caller's handle on one.
class Image {
 public:
  /// Checks the head alone. Use `verify` for bytes that this process did not just encode.
  explicit Image(os::Buffer bytes)
      : bytes_(std::move(bytes)), head_(Head::parse(bytes_.view(), bytes_.view().size())) {}

  /// Throws wire::Malformed unless `bytes` is an intact entry of that key.
  static std::shared_ptr<const Image> verify(os::Buffer bytes, const Digest& key);

  [[nodiscard]] const Head& head() const noexcept { return head_; }
  [[nodiscard]] const Header& header() const noexcept { return head_.header; }
  [[nodiscard]] std::string_view bytes() const noexcept { return bytes_.view(); }
  [[nodiscard]] bool maps_file() const noexcept { return bytes_.maps_file(); }

  /// Null if there is no such member.
  [[nodiscard]] const Member* find(std::string_view name) const noexcept;
  [[nodiscard]] std::string_view content(const Member& member) const noexcept {
    return {bytes().data() + header().head_size + member.offset, member.size};
  }

  [[nodiscard]] PrivateFiles& private_files() const noexcept { return private_files_; }
  /// When its use was last recorded on disk, by the wall clock.
  [[nodiscard]] std::atomic<os::Duration>& last_touch() const noexcept { return last_touch_; }

 private:
  os::Buffer bytes_;
  Head head_;
  mutable PrivateFiles private_files_;
  mutable std::atomic<os::Duration> last_touch_{os::Duration::zero()};
};

using ImagePtr = std::shared_ptr<const Image>;

}  // namespace hotstart::entry
