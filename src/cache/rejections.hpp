#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cache/digest_hash.hpp"
#include "disk/layout.hpp"
#include "entry/format.hpp"
#include "hotstart/memo.hpp"
#include "os/identity.hpp"

namespace hotstart::detail {

/// The entries that a loader refused, each by the checksum of its head, which covers all its bytes.
/// The fault may be this host's, so a copy that others share stays, and is passed over.
class Rejections {
 public:
  /// Takes up those of earlier processes from that directory, and leaves its own to later ones. In
  /// one that `is_shared`, only those of this user and host count. Before any other call.
  void keep_in(const disk::Layout& layout, bool is_shared) noexcept;

  /// A rejection names only a key, and means the entry that its thread was given last.
  void note_served(const entry::Header& header) const noexcept;
  [[nodiscard]] std::optional<Checksum> last_served(const Digest& key) const noexcept;

  void add(const Digest& key, const std::optional<Checksum>& entry, std::string why);

  [[nodiscard]] bool covers(const entry::Header& header) { return any_ && is_listed(header); }
  /// Only of this process's rejections.
  [[nodiscard]] std::optional<std::string> reason(const Digest& key);

 private:
  struct Rejection {
    std::vector<Checksum> entries;
    std::optional<std::string> why;
  };

  bool is_listed(const entry::Header& header);
  void remember(const Digest& key, const std::optional<Checksum>& entry,
                std::optional<std::string> why);

  std::uint64_t id_ = os::random_number();
  std::optional<disk::Layout> layout_;
  std::uint64_t host_ = 0;
  std::atomic<bool> any_{false};
  Mutex mutex_;
  Memo<Digest, Rejection, DigestHash> rejected_{4096};
};

}  // namespace hotstart::detail
