#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cache/logger.hpp"
#include "cache/memory_tier.hpp"
#include "cache/rejections.hpp"
#include "disk/counters.hpp"
#include "disk/disk_tier.hpp"
#include "entry/inputs.hpp"
#include "key/digest_table.hpp"
#include "settings/config.hpp"
#include "settings/directory.hpp"

namespace hotstart::detail {

struct Lookup {
  enum class Miss : std::uint8_t { absent, damaged, stale, unreadable, rejected };

  /// Null on a miss.
  entry::ImagePtr image{};
  Miss miss = Miss::absent;
  std::string detail{};

  [[nodiscard]] std::string reason() const;
};

/// A Cache's tiers in lookup order. This is where a tier's fault becomes a miss and one warning.
class TierChain {
 public:
  TierChain(const settings::Config& config, const settings::DirectoryChoice& place, Logger& logger);

  /// The first entry that is intact and whose inputs are unchanged, which is then also copied to
  /// the tiers before its own.
  Lookup get(const Key& key, entry::Roots roots);
  /// Stores it wherever it can, and returns it in any case.
  entry::ImagePtr put(const Key& key, const entry::Draft& draft);
  void reject(const Key& key, std::string_view why);

  /// Whether `get` would return that entry if a tier had it.
  bool usable(const entry::Image& image, entry::Roots roots, Lookup& why_not);

  /// Counts and logs a fault of the named tier.
  void report(const std::string& tier, const os::Error& error);

  /// Null without a directory.
  [[nodiscard]] const std::shared_ptr<disk::DiskTier>& disk() const noexcept { return disk_; }
  [[nodiscard]] key::DigestTable* digests() const noexcept { return digests_.get(); }
  [[nodiscard]] disk::Counters& counters() noexcept { return counters_; }
  [[nodiscard]] Stats stats();

 private:
  entry::ImagePtr get_from(entry::Tier& tier, const Key& key, entry::Roots roots, Lookup& lookup);
  void put_in(entry::Tier& tier, const entry::ImagePtr& image);

  Logger& logger_;
  std::shared_ptr<MemoryTier> memory_;
  std::shared_ptr<disk::DiskTier> disk_;
  std::vector<std::shared_ptr<entry::Tier>> tiers_;
  std::shared_ptr<key::DigestTable> digests_;
  disk::Counters counters_;
  std::atomic<bool> any_rejected_{false};
  Rejections rejections_;
};

}  // namespace hotstart::detail
