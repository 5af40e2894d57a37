#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/os/identity.hpp"
#include "core/cache/digest_hash.hpp"
#include "core/disk/layout.hpp"
#include "core/entry/format.hpp"
#include "hotstart/memo.hpp"

namespace hotstart::detail {

/// The entries that a loader refused, each by its Header::identity.
/// The fault may be this host's, so a copy that others share stays, and is passed over.
class Rejections {
 public:
  struct Served {
    /// Its key, or its own if it is a variant.
    Digest stored_as{};
    Checksum identity{};
  };

  /// Takes up those of earlier processes from that directory, and leaves its own to later ones. In
  /// one that `is_shared`, only those of this user and host count. Before any other call.
  void keep_in(const disk::Layout& layout, bool is_shared) noexcept;

  /// A rejection names only a key, and means the entry that its thread was given last. Failing
  /// that, it means the variant that any thread was.
  void note_served(const entry::Head& head) const noexcept;
  /// For a key whose entry another thread is about to get on this one's behalf.
  void forget_served(const Digest& key) const noexcept;
  [[nodiscard]] std::optional<Served> last_served(const Digest& key) const;

  void add(const Digest& key, const std::optional<Served>& entry, std::string why);

  [[nodiscard]] bool covers(const entry::Head& head) { return any_ && is_listed(head); }
  /// Only of this process's rejections.
  [[nodiscard]] std::optional<std::string> reason(const Digest& key);

 private:
  struct Rejection {
    std::vector<Checksum> entries;
    std::optional<std::string> why;
  };

  bool is_listed(const entry::Head& head);
  void remember(const Digest& key, const std::optional<Checksum>& entry,
                std::optional<std::string> why);

  std::uint64_t id_ = os::random_number();
  std::optional<disk::Layout> layout_;
  std::uint64_t host_ = 0;
  std::atomic<bool> any_{false};
  Mutex mutex_;
  mutable Memo<Digest, Served, DigestHash> last_variants_{1024};
  Memo<Digest, Rejection, DigestHash> rejected_{4096};
};

}  // namespace hotstart::detail
