#pragma once

#include <cstdint>
#include <string>

#include "cache/digest_hash.hpp"
#include "entry/tier.hpp"
#include "hotstart/memo.hpp"

namespace hotstart::detail {

class MemoryTier final : public entry::Tier {
 public:
  explicit MemoryTier(std::uint64_t budget)
      : images_(budget, [](const Digest&, const entry::ImagePtr& image) {
          return image->bytes().size() + kOverhead;
        }) {}

  [[nodiscard]] const std::string& name() const noexcept override { return name_; }

  entry::ImagePtr get(const Digest& key) override {
    const auto found = images_.get(key);
    return found ? *found : nullptr;
  }

  /// A mapped entry is declined: its file takes space on disk that no budget counts.
  void put(const entry::ImagePtr& image) override {
    const Digest& key = image->header().key;
    if (!image->maps_file()) {
      images_.put(key, image);
    } else if (images_.get(key)) {  // Removing takes a lock, and this is on the path of a hit.
      remove(key);
    }
  }

  void remove(const Digest& key) override { images_.erase(key); }

  [[nodiscard]] std::uint64_t entries() const { return images_.stats().size; }
  [[nodiscard]] std::uint64_t bytes() const {
    const MemoStats held = images_.stats();
    return held.weight - (held.size * kOverhead);
  }

 private:
  static constexpr std::size_t kOverhead = 512;

  Memo<Digest, entry::ImagePtr, DigestHash> images_;
  std::string name_ = "memory";
};

}  // namespace hotstart::detail
