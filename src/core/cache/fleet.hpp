#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "core/cache/unsent.hpp"
#include "core/cache/uploads.hpp"
#include "core/disk/disk_tier.hpp"
#include "core/events/stream.hpp"

namespace hotstart::detail {

/// A request for a lease, and the name of the tier that keeps it.
struct LeaseRequest {
  std::unique_ptr<lease::Lease> lease;
  std::string tier;
};

/// The writing side of a Cache's remotes: leases, and uploads that no caller waits for.
/// Nothing here throws a remote's fault.
class Fleet {
 public:
  /// `disk`, which may be null, is where a later process finds what this one could not send.
  /// It waits `for_uploads` at its end, and `for_sets` for another writer of a list of variants.
  Fleet(std::shared_ptr<const events::Stream> events, std::shared_ptr<disk::DiskTier> disk,
        os::Duration for_uploads, os::Duration for_sets);

  /// In lookup order.
  void add(std::shared_ptr<entry::Tier> remote);
  [[nodiscard]] const auto& remotes() const noexcept { return remotes_; }

  /// With the first remote that is writable, works, and can hold leases. Empty if there is none.
  LeaseRequest request_lease(const Digest& key);

  /// Sends the entry to the first `count` remotes, and gives up `lease` after that.
  void upload(const entry::BlobPtr& blob, std::size_t count,
              std::unique_ptr<lease::Lease> lease = {});
  /// The first call starts to send what earlier processes left.
  void resume_uploads() {
    if (must_resume_.load(std::memory_order_relaxed) && must_resume_.exchange(false)) resend();
  }

 private:
  /// A writable remote, as the threads that upload see it.
  struct Target;

  void resend();

  std::shared_ptr<const events::Stream> events_;
  os::Duration for_sets_;
  std::shared_ptr<disk::DiskTier> disk_;
  std::vector<std::shared_ptr<entry::Tier>> remotes_;
  std::vector<std::shared_ptr<const Target>> targets_;
  std::atomic<bool> must_resume_{false};
  Uploads uploads_;
};

}  // namespace hotstart::detail
