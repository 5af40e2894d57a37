#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cache/uploads.hpp"
#include "cache/witness.hpp"
#include "remote/remote.hpp"

namespace hotstart::detail {

/// A bid for a lease, and the name of the tier that keeps it.
struct Bid {
  std::unique_ptr<lease::Lease> lease;
  std::string tier;
};

/// The writing side of a Cache's remotes: leases, and uploads that no caller waits for.
/// Nothing here throws a remote's fault.
class Fleet {
 public:
  Fleet(std::shared_ptr<Witness> witness, os::Duration patience)
      : witness_(std::move(witness)), uploads_(patience) {}
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet();

  /// In lookup order.
  void add(std::shared_ptr<remote::Remote> remote) { remotes_.push_back(std::move(remote)); }
  [[nodiscard]] const auto& remotes() const noexcept { return remotes_; }

  /// With the first remote that is writable, works, and can hold leases. Empty if there is none.
  Bid bid(const Digest& key);

  /// Sends the entry to the first `count` remotes, and gives up `lease` after that.
  void upload(const entry::ImagePtr& image, std::size_t count,
              std::unique_ptr<lease::Lease> lease = {});
  void remove(const Digest& key);

 private:
  using Remotes = std::vector<std::shared_ptr<remote::Remote>>;

  /// In the background, `action` for each remote, then `finish` with those where it did not throw.
  template <class F, class G>
  void write(const Digest& key, std::size_t count, std::uint64_t memory, F action, G finish);

  std::shared_ptr<Witness> witness_;
  Remotes remotes_;
  Uploads uploads_;
};

}  // namespace hotstart::detail
