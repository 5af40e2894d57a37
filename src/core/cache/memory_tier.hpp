#pragma once

#include <cstdint>
#include <string>

#include "core/cache/digest_hash.hpp"
#include "core/entry/tier.hpp"
#include "hotstart/memo.hpp"

namespace hotstart::detail {

class MemoryTier final : public entry::Tier {
 public:
  explicit MemoryTier(std::uint64_t budget)
      : blobs_(budget,
               [](const Digest&, const entry::BlobPtr& blob) { return blob->size() + kOverhead; }) {
  }

  [[nodiscard]] const std::string& name() const noexcept override { return name_; }
  [[nodiscard]] entry::TierKind kind() const noexcept override { return entry::TierKind::memory; }
  [[nodiscard]] bool writable() const noexcept override { return true; }

  entry::BlobPtr get(const Digest& key) override {
    const auto found = blobs_.get(key);
    return found ? *found : nullptr;
  }

  /// A mapped entry is declined: its file takes space on disk that no budget counts.
  void put(const entry::BlobPtr& blob) override {
    const Digest& key = blob->header().key;
    if (!blob->maps_file()) {
      blobs_.put(key, blob);
    } else if (blobs_.get(key)) {  // Removing takes a lock, and this is on the path of a hit.
      remove(key);
    }
  }

  void remove(const Digest& key) override { blobs_.erase(key); }

  [[nodiscard]] std::uint64_t entries() const { return blobs_.stats().size; }
  [[nodiscard]] std::uint64_t bytes() const {
    const MemoStats held = blobs_.stats();
    return held.weight - (held.size * kOverhead);
  }

 private:
  static constexpr std::size_t kOverhead = 512;

  Memo<Digest, entry::BlobPtr, DigestHash> blobs_;
  std::string name_ = "memory";
};

}  // namespace hotstart::detail
