// A registry cannot move a tag on a condition, so of two pushes the later may undo the earlier.
// Hence each first publishes what it adds under a tag of its own, which nobody else writes. Then it
// folds every such tag that the shared one lacks into that, and looks again after each write. The
// last to write has seen them all. If it dies before it looks, the next push mends the shared tag.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/encoding/sha256.hpp"
#include "base/os/buffer.hpp"
#include "base/os/identity.hpp"
#include "hotstart/error.hpp"
#include "remote/oci/registry.hpp"
#include "transfer/pack_push.hpp"

namespace hotstart::transfer {
namespace {

using remote::OciSnapshot;

class OciPush {
 public:
  OciPush(const Endpoints& endpoints, const settings::Url& url)
      : endpoints_(endpoints), push_(endpoints, url) {}

  /// Returns the id of its tag, which is empty if it has nothing to add.
  std::string publish_own(const Selection& selection, const PushOptions& options,
                          Progress& progress) {
    std::vector<entry::BlobPtr> sets;
    OciSnapshot own;
    add(own, push_.pack_entries(selection, options, head_of(push_.remote()).index, sets, progress),
        false);
    Progress of_sets;
    add(own, push_.pack_sets(sets, of_sets), true);
    progress.add(of_sets.counts());
    if (own.manifest.packs.empty()) return {};
    std::string id = os::random_name();
    publish(std::move(own), id);
    return id;
  }

  /// True once the shared tag has all that can be seen, and `own` too.
  bool fold_in_pushes(const std::string& own) {
    std::set<std::string> ids;
    call([&](remote::Registry& registry) { ids = registry.pushes(); });
    if (!own.empty()) ids.insert(own);
    OciSnapshot whole = head_of(push_.remote());
    std::set<std::string>& folded = whole.manifest.pushes;
    std::erase_if(folded, [&](const std::string& id) { return !ids.contains(id); });

    std::vector<entry::BlobPtr> sets;
    const std::size_t before = folded.size();
    for (const std::string& id : ids) {
      if (!folded.contains(id) && fold_in(id, whole, sets)) folded.insert(id);
    }
    if (folded.size() == before) return own.empty() || folded.contains(own);
    Progress of_sets;
    add(whole, push_.pack_sets(sets, of_sets), true);
    publish(std::move(whole), {});
    return false;
  }

 private:
  /// Without the entries of packs that the registry has lost. No manifest could name those.
  OciSnapshot head_of(remote::Remote& tag) {
    OciSnapshot head = static_cast<const OciSnapshot&>(*PackPush::read_head(tag));
    for (const remote::OciBlob& pack : head.manifest.packs) {
      bool is_there = seen_.contains(pack.digest);
      if (!is_there) call([&](remote::Registry& registry) { is_there = registry.has(pack); });
      if (is_there) {
        seen_.insert(pack.digest);
      } else {
        head.index.remove(pack.name());
      }
    }
    return head;
  }

  void call(const std::function<void(remote::Registry&)>& action) {
    push_.remote().with_store([&](remote::Store& store) {
      action(*static_cast<remote::PackRepository&>(store).registry());
    });
  }

  remote::OciBlob upload(std::string_view bytes) {
    const remote::OciBlob blob{Sha256::of(bytes), bytes.size()};
    call([&](remote::Registry& registry) { registry.upload(blob, bytes); });
    return blob;
  }

  void add(OciSnapshot& artifact, const PackPush::Pack& pack, bool holds_sets) {
    if (pack.extents.empty()) return;
    const os::Fd file = os::open_for_reading(pack.file);
    os::unlink(pack.file);  // So that nobody can cut it under the mapping.
    remote::OciBlob blob = upload(os::Buffer::map(file, file.status().size).view());
    blob.holds_sets = holds_sets;
    artifact.index.add(blob.name(), pack.extents);
    artifact.manifest.packs.push_back(blob);
  }

  /// Adds that push's entries to `whole`, and its sets to `sets`. False if its tag is of no use.
  bool fold_in(const std::string& id, OciSnapshot& whole, std::vector<entry::BlobPtr>& sets) {
    const auto open = [&] {
      std::unique_ptr<remote::Store> store;
      call([&](remote::Registry& registry) { store = registry.open_push(id); });
      return store;
    };
    const auto tag = std::make_shared<remote::Remote>(id, true, open, endpoints_.context());
    const OciSnapshot added = head_of(*tag);
    for (const remote::OciBlob& pack : added.manifest.packs) {
      std::vector<pack::Extent> extents;
      for (const auto& row : added.index.rows()) {
        if (row.pack != pack.name()) continue;
        if (!pack.holds_sets) {
          extents.push_back(row.extent);
        } else if (auto set = tag->get_intact(row.extent.key); set && merge_for(set->head())) {
          sets.push_back(std::move(set));
        }
      }
      whole.index.add(pack.name(), extents);
      whole.manifest.packs.push_back(pack);
    }
    return !added.commit.empty();
  }

  /// The manifest names each pack once, and only those in use, so that the others can be collected.
  void publish(OciSnapshot artifact, const std::string& id) {
    std::set<remote::PackIndex::PackName> used;
    for (const auto& row : artifact.index.rows()) used.insert(row.pack);
    std::vector<remote::OciBlob> packs;
    for (const remote::OciBlob& pack : artifact.manifest.packs) {
      if (used.erase(pack.name()) > 0) packs.push_back(pack);
    }
    artifact.manifest.packs = std::move(packs);
    artifact.manifest.index = upload(PackPush::encode(artifact.index));
    call([&](remote::Registry& registry) { registry.publish(artifact.manifest, id); });
  }

  const Endpoints& endpoints_;
  PackPush push_;
  /// The packs that the registry has shown to have.
  std::set<Digest> seen_;
};

}  // namespace

void push_to_registry(const Endpoints& endpoints, const settings::Url& url,
                      const Selection& selection, const PushOptions& options, Progress& progress) {
  OciPush push(endpoints, url);
  const std::string own = push.publish_own(selection, options, progress);
  for (int conflicts = -1; conflicts < PackPush::kAttempts; ++conflicts) {
    if (push.fold_in_pushes(own)) return;
    if (conflicts >= 0) PackPush::back_off(conflicts);
  }
  throw Error(fmt::format("others moved its tag {} times. Push again later", PackPush::kAttempts));
}

}  // namespace hotstart::transfer
