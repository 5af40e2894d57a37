#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/os/buffer.hpp"
#include "core/entry/format.hpp"
#include "core/entry/private_files.hpp"

namespace hotstart::entry {

/// The bytes of one whole entry, in a copy that nobody else can change. Tiers trade in these; an
/// Entry is one caller's handle on one.
class Blob {
 public:
  /// Checks the head alone. Use `verify` for bytes that this process did not just encode.
  explicit Blob(os::Buffer bytes)
      : bytes_(std::move(bytes)),
        head_(Head::parse(bytes_->view(), bytes_->view().size())),
        body_(bytes_->view().substr(head_.header.head_size)) {}
  /// The members of `source`, which it shares, under another head.
  Blob(std::shared_ptr<const Blob> source, Head head);

  /// Throws wire::Malformed unless `bytes` is an intact entry of that key.
  static std::shared_ptr<const Blob> verify(os::Buffer bytes, const Digest& key);

  [[nodiscard]] const Head& head() const noexcept { return head_; }
  [[nodiscard]] const Header& header() const noexcept { return head_.header; }
  [[nodiscard]] std::uint64_t size() const noexcept { return header().head_size + body_.size(); }
  /// All of its bytes, in order. The second is empty if they are in one piece.
  [[nodiscard]] std::array<std::string_view, 2> pieces() const noexcept {
    if (bytes_) return {bytes_->view(), {}};
    return {own_head_, body_};
  }
  [[nodiscard]] bool maps_file() const noexcept {
    return bytes_ ? bytes_->maps_file() : source_->maps_file();
  }

  /// Null if there is no such member.
  [[nodiscard]] const Member* find(std::string_view name) const noexcept;
  [[nodiscard]] std::string_view content(const Member& member) const noexcept {
    return {body_.data() + member.offset, member.size};
  }

  [[nodiscard]] PrivateFiles& private_files() const noexcept { return private_files_; }
  /// When its use was last recorded on disk, by the wall clock.
  [[nodiscard]] std::atomic<os::Duration>& last_touch() const noexcept { return last_touch_; }

 private:
  std::optional<os::Buffer> bytes_;
  std::shared_ptr<const Blob> source_;
  std::string own_head_;
  Head head_;
  std::string_view body_;
  mutable PrivateFiles private_files_;
  mutable std::atomic<os::Duration> last_touch_{os::Duration::zero()};
};

using BlobPtr = std::shared_ptr<const Blob>;

}  // namespace hotstart::entry
