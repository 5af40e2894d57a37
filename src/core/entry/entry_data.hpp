#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "core/entry/blob.hpp"
#include "hotstart/entry.hpp"

namespace hotstart {

/// What the copies of one Entry share. The pin is here and not in the Blob, so that an entry
/// which only the memory tier holds does not keep its files from eviction.
class detail::EntryData {
 public:
  EntryData(entry::BlobPtr blob, std::shared_ptr<entry::FileStore> store) noexcept
      : blob_(std::move(blob)), store_(std::move(store)) {}

  [[nodiscard]] const entry::Blob& blob() const noexcept { return *blob_; }
  [[nodiscard]] std::filesystem::path path(const entry::Member& member) const;

 private:
  entry::BlobPtr blob_;
  std::shared_ptr<entry::FileStore> store_;

  mutable Mutex mutex_;
  mutable std::uint64_t fork_generation_ = 0;
  mutable std::unique_ptr<entry::FileStore::Pin> pin_;
  mutable std::map<const entry::Member*, entry::MemberFile> files_;
};

namespace entry {

/// `store` may be null.
Entry make_entry(BlobPtr blob, std::shared_ptr<FileStore> store);

}  // namespace entry
}  // namespace hotstart
