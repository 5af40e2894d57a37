#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "entry/image.hpp"
#include "hotstart/entry.hpp"

namespace hotstart {

/// What the copies of one Entry share. The pin is here and not in the Image, so that an entry
/// which only the memory tier holds does not keep its files from eviction.
class detail::EntryData {
 public:
  EntryData(entry::ImagePtr image, std::shared_ptr<entry::FileStore> store) noexcept
      : image_(std::move(image)), store_(std::move(store)) {}

  [[nodiscard]] const entry::Image& image() const noexcept { return *image_; }
  [[nodiscard]] std::filesystem::path path(const entry::Member& member) const;

 private:
  entry::ImagePtr image_;
  std::shared_ptr<entry::FileStore> store_;

  mutable Mutex mutex_;
  mutable std::uint64_t fork_generation_ = 0;
  mutable std::unique_ptr<entry::FileStore::Pin> pin_;
  mutable std::map<const entry::Member*, entry::MemberFile> files_;
};

namespace entry {

/// `store` may be null.
Entry make_entry(ImagePtr image, std::shared_ptr<FileStore> store);

}  // namespace entry
}  // namespace hotstart
