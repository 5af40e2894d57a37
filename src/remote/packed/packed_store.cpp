#include "remote/packed/packed_store.hpp"

#include <fmt/core.h>

#include <chrono>
#include <mutex>
#include <utility>

#include "base/os/fork.hpp"
#include "remote/module/waiting.hpp"

namespace hotstart::net {
namespace {

/// A miss reads the index again once it is this old.
constexpr os::Duration kIndexLifetime = std::chrono::minutes(5);

}  // namespace

bool PackedStore::get(const Digest& key, const Sink& sink) {
  const auto index = index_for(key);
  const Row* row = index ? index->index.find(key) : nullptr;
  if (row == nullptr) return false;
  const Range range = read_range_or_refresh(*row, *index, sink);
  if (range.found) return true;
  // The pack is gone. If the repository has moved on, it may have been filled afresh.
  const bool moved_on = range.commit.empty() ? is_due() : range.commit != index->commit;
  if (!moved_on) return false;
  const auto fresh = newer_than(index);
  row = fresh->index.find(key);
  return row != nullptr && read_range_or_refresh(*row, *fresh, sink).found;
}

bool PackedStore::contains(const Digest& key) {
  const auto index = index_for(key);
  return index && index->index.find(key) != nullptr;
}

void PackedStore::put(const Digest& /*key*/, std::string_view /*parcel*/) {
  throw Fault(Fault::Kind::refused, "only `hotstart push` writes to it");
}

std::optional<std::vector<Digest>> PackedStore::list() {
  const auto current = read_index();
  std::vector<Digest> keys;
  for (const Row& row : current->index.rows()) keys.push_back(row.extent.key);
  return keys;
}

PackedStore::SnapshotPtr PackedStore::snapshot() const {
  const std::lock_guard lock(mutex_);
  return snapshot_;
}

void PackedStore::add_to_index(std::string& bytes, std::string_view part) {
  if (bytes.append(part).size() <= remote::PackIndex::kLargest) return;
  throw Fault(Fault::Kind::refused, "its index is too large");
}

/// Null if the service must not be asked.
PackedStore::SnapshotPtr PackedStore::index_for(const Digest& key) {
  if (!may_ask()) return nullptr;
  auto current = snapshot();
  if (!current || (current->index.find(key) == nullptr && is_due())) current = newer_than(current);
  return current;
}

/// Threads that ask together share one download, and its failure.
PackedStore::SnapshotPtr PackedStore::newer_than(const SnapshotPtr& stale) {
  std::packaged_task<SnapshotPtr()> task([this] { return read_index(); });
  std::unique_lock lock(mutex_);
  if (snapshot_ != stale) return snapshot_;
  const bool leads =
      std::exchange(download_generation_, os::fork_generation()) != os::fork_generation() ||
      !download_.valid() || download_.wait_for(os::Duration::zero()) == std::future_status::ready;
  if (leads) download_ = task.get_future();
  const std::shared_future<SnapshotPtr> download = download_;
  lock.unlock();
  if (leads) task();
  while (download.wait_for(kWaitSlice) != std::future_status::ready) check_interruption.load()();
  return download.get();
}

PackedStore::SnapshotPtr PackedStore::read_index() {
  const SnapshotPtr fresh = fetch_snapshot();
  const std::lock_guard lock(mutex_);
  index_expiry_ = os::monotonic_now() + kIndexLifetime;
  return snapshot_ = fresh;
}

PackedStore::Range PackedStore::read_range_or_refresh(const Row& row, const Snapshot& snapshot,
                                                      const Sink& sink) {
  try {
    return read_range(row, snapshot, sink);
  } catch (const Fault&) {
    // So that the question whether it is back is put to the server, and not to the index.
    index_expiry_ = os::Duration::min();
    remember(row.pack, {});  // The service may know another address by now.
    throw;
  }
}

PackedStore::Range PackedStore::read_range(const Row& row, const Snapshot& snapshot,
                                           const Sink& sink) {
  if (row.extent.size == 0) return {};  // An empty parcel, which is damage.
  Request request;
  request.headers = {fmt::format("Range: bytes={}-{}", row.extent.offset,
                                 row.extent.offset + row.extent.size - 1)};
  request.sink = std::cref(sink);
  request.needs_range = true;
  if (request.url = shortcut(row.pack); !request.url.empty()) {
    if (client_.send(request).ok()) return {};
    remember(row.pack, {});  // Such an address is signed, and expires.
  }
  std::string elsewhere;
  request.on_redirect = [&](const Response&, const std::string& target) {
    elsewhere = origin_of(target) != origin_of(request.url) ? target : "";
  };
  Range range = ask_for_range(request, row.pack, snapshot);
  if (range.found) remember(row.pack, std::move(elsewhere));
  return range;
}

std::string PackedStore::shortcut(const PackName& pack) const {
  const std::lock_guard lock(mutex_);
  const auto found = shortcuts_.find(pack);
  return found != shortcuts_.end() ? found->second : std::string();
}

void PackedStore::remember(const PackName& pack, std::string address) {
  const std::lock_guard lock(mutex_);
  shortcuts_[pack] = std::move(address);
}

}  // namespace hotstart::net
