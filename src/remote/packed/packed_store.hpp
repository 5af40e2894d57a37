#pragma once

#include <atomic>
#include <future>
#include <map>

#include "hotstart/detail/mutex.hpp"
#include "remote/module/http_client.hpp"
#include "remote/packed/pack_repository.hpp"

namespace hotstart::net {

/// Reads a repository's index once, and then each parcel as a range of its pack, straight from
/// where the service last redirected to. So a process costs the service's rate limit about one
/// request for each pack, however many entries it reads.
class PackedStore : public remote::PackRepository {
 public:
  bool get(const Digest& key, const Sink& sink) final;
  bool contains(const Digest& key) final;
  void put(const Digest& key, std::string_view parcel) final;
  void remove(const Digest& /*key*/) final {}
  std::optional<std::vector<Digest>> list() final;
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const final;

 protected:
  using SnapshotPtr = std::shared_ptr<const Snapshot>;
  using PackName = remote::PackIndex::PackName;

  /// The pack is shorter than the index says, which the caller sees as an empty parcel.
  static constexpr int kPastTheEnd = 416;

  struct Range {
    bool found = true;
    /// The commit that lacks the pack, if the server says.
    std::string commit{};
  };

  explicit PackedStore(HttpOptions options) : client_(std::move(options)) {}

  [[nodiscard]] const HttpClient& client() const noexcept { return client_; }

  /// For the sink of a request for the index. Throws Fault once that is too large.
  static void add_to_index(std::string& bytes, std::string_view part);

 private:
  using Row = remote::PackIndex::Row;

  /// If not, lookups miss.
  virtual bool may_ask() { return true; }
  virtual SnapshotPtr fetch_snapshot() = 0;
  /// Gives `request`, which is for a range, the pack's address, and sends it.
  virtual Range ask_for_range(Request& request, const PackName& pack, const Snapshot& snapshot) = 0;

  [[nodiscard]] bool is_due() const { return os::monotonic_now() >= index_expiry_.load(); }
  SnapshotPtr index_for(const Digest& key);
  SnapshotPtr newer_than(const SnapshotPtr& stale);
  SnapshotPtr read_index();
  Range read_range_or_refresh(const Row& row, const Snapshot& snapshot, const Sink& sink);
  Range read_range(const Row& row, const Snapshot& snapshot, const Sink& sink);
  [[nodiscard]] std::string shortcut(const PackName& pack) const;
  void remember(const PackName& pack, std::string address);

  HttpClient client_;
  std::atomic<os::Duration> index_expiry_{os::Duration::min()};

  mutable detail::Mutex mutex_;
  SnapshotPtr snapshot_;
  /// The latest, and the fork generation whose thread makes it.
  std::shared_future<SnapshotPtr> download_;
  std::uint64_t download_generation_ = 0;
  std::map<PackName, std::string> shortcuts_;
};

}  // namespace hotstart::net
