#include "insight/why/catalog.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/encoding/sha256.hpp"
#include "core/disk/disk_tier.hpp"
#include "core/disk/maintenance.hpp"
#include "core/pack/pack.hpp"
#include "insight/why/remote_index.hpp"
#include "remote/remote.hpp"

namespace hotstart::why {
namespace {

/// Nothing if there is no such entry, or if it is not to be used.
std::optional<Catalog::Stored> read_whole_entry(entry::Tier& tier, const Digest& key) {
  try {
    const entry::BlobPtr blob = tier.get(key);
    if (blob && (blob->head().is_concealed || Sha256::of(blob->head().key_record) == key)) {
      return Catalog::Stored{std::string(blob->head().key_record)};
    }
  } catch (const wire::Malformed&) {
    // It could not have served.
  }
  return std::nullopt;
}

class DirectoryCatalog final : public Catalog {
 public:
  explicit DirectoryCatalog(disk::Layout layout)
      : Catalog(layout.dir(), 16), layout_(std::move(layout)) {}

  const std::vector<Trace>& traces(std::uint32_t /*family*/) override {
    if (!history_) history_ = read_history(layout_);
    return *history_;
  }

  std::optional<Stored> read(const Trace& trace) override {
    const auto found = disk::describe(layout_, trace.key);
    if (!found || !found->damage.empty()) return std::nullopt;
    return Stored{std::string(found->head.key_record),
                  found->last_used - trace.time() > std::chrono::seconds(1),
                  std::string(found->head.subject)};
  }

 private:
  disk::Layout layout_;
  std::optional<std::vector<Trace>> history_;
};

class RemoteCatalog final : public Catalog {
 public:
  explicit RemoteCatalog(std::shared_ptr<remote::Remote> remote)
      : Catalog(remote->name(), 3), remote_(std::move(remote)) {}

  const std::vector<Trace>& traces(std::uint32_t family) override {
    if (!indexes_.contains(family)) indexes_[family] = read_index(*remote_, family);
    return indexes_[family];
  }

  // A parcel is verified as a whole, so its key cannot be had without the rest.
  std::optional<Stored> read(const Trace& trace) override {
    if (!fetched_.contains(trace.key)) {
      if (trace.size_bits > kLargestSizeBits) {
        throw std::runtime_error("an entry of 256 MiB or more is not fetched just for its key");
      }
      fetched_[trace.key] = read_whole_entry(*remote_, trace.key);
    }
    return fetched_[trace.key];
  }

  bool lost(const Digest& key) override { return !remote_->contains(key); }

 private:
  static constexpr int kLargestSizeBits = 28;

  std::shared_ptr<remote::Remote> remote_;
  std::map<std::uint32_t, std::vector<Trace>> indexes_;
  std::map<Digest, std::optional<Stored>> fetched_;
};

/// A pack keeps no traces, so they are made from its entries, as far as that is quick.
class PackCatalog final : public Catalog {
 public:
  explicit PackCatalog(std::shared_ptr<pack::Pack> pack)
      : Catalog(pack->name(), 16), pack_(std::move(pack)) {}

  const std::vector<Trace>& traces(std::uint32_t /*family*/) override {
    if (traces_) return *traces_;
    const std::vector<Digest> keys = pack_->list().keys;
    traces_.emplace();
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < std::min(keys.size(), kMostEntries) && bytes < kMostBytes; ++i) {
      os::attempt([&] {
        const entry::BlobPtr blob = pack_->get(keys[i]);
        if (!blob) return;
        bytes += blob->size();
        Trace trace = Trace::of_stored(blob->head());
        trace.nanoseconds = static_cast<std::int64_t>(blob->header().created_nanoseconds);
        traces_->push_back(trace);
      });
    }
    return *traces_;
  }

  std::optional<Stored> read(const Trace& trace) override {
    return read_whole_entry(*pack_, trace.key);
  }

 private:
  static constexpr std::size_t kMostEntries = 10'000;
  static constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 30;

  std::shared_ptr<pack::Pack> pack_;
  std::optional<std::vector<Trace>> traces_;
};

}  // namespace

std::unique_ptr<Catalog> Catalog::of(const std::shared_ptr<entry::Tier>& tier) {
  if (const auto* const disk = dynamic_cast<const disk::DiskTier*>(tier.get())) {
    return std::make_unique<DirectoryCatalog>(disk->layout());
  }
  if (auto remote = std::dynamic_pointer_cast<remote::Remote>(tier)) {
    return std::make_unique<RemoteCatalog>(std::move(remote));
  }
  if (auto pack = std::dynamic_pointer_cast<pack::Pack>(tier)) {
    return std::make_unique<PackCatalog>(std::move(pack));
  }
  return nullptr;
}

}  // namespace hotstart::why
