#pragma once

// What Hotstart keeps in a repository of an OCI registry, as docs/reference/format.md specifies.
//
//   <tag>              the artifact that jobs read: an index, and the packs that it names
//   <tag>-push-<id>    what one push added, in the same form. It never changes

#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "remote/packed/pack_repository.hpp"

namespace hotstart::remote {

struct OciBlob {
  /// Its SHA-256.
  Digest digest{};
  std::uint64_t size = 0;
  /// Whether it is a pack of sets, which are merged where other entries are replaced.
  bool holds_sets = false;

  /// What the index calls it, if it is a pack.
  [[nodiscard]] PackIndex::PackName name() const noexcept {
    PackIndex::PackName start;
    std::copy_n(digest.begin(), start.size(), start.begin());
    return start;
  }
};

struct OciManifest {
  OciBlob index{};
  std::vector<OciBlob> packs{};
  /// The ids of those whose entries it has.
  std::set<std::string> pushes{};
};

/// What a registry's PackRepository gives. Its `commit` is empty if there is no such tag.
struct OciSnapshot : PackRepository::Snapshot {
  OciManifest manifest;
};

/// What `hotstart push` needs of a registry. Its functions throw Fault, and may be called again.
class Registry {
 public:
  /// The ids of the pushes that have a tag.
  virtual std::set<std::string> pushes() = 0;
  /// The store of what that push added.
  virtual std::unique_ptr<Store> open_push(const std::string& id) = 0;
  virtual bool has(const OciBlob& blob) = 0;
  virtual void upload(const OciBlob& blob, std::string_view bytes) = 0;
  /// Under that push's tag, or the URL's own if `id` is empty.
  virtual void publish(const OciManifest& manifest, const std::string& id) = 0;

 protected:
  ~Registry() = default;
};

}  // namespace hotstart::remote
