#include "transfer/pack_push.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/os/identity.hpp"
#include "base/os/jitter.hpp"
#include "hotstart/error.hpp"
#include "remote/net_module.hpp"

namespace hotstart::transfer {

// The store is opened with the right to write, though as a tier it is only read.
PackPush::PackPush(const Endpoints& endpoints, const settings::Url& url)
    : endpoints_(endpoints),
      remote_(std::make_shared<remote::Remote>(
          url.name, true,
          [&endpoints, url] {
            remote::StoreOptions options = endpoints.context().store;
            options.warn = [&endpoints, name = url.name](std::string_view message) {
              endpoints.events().warn_once(std::string(message), "{}: {}", name, message);
            };
            return remote::NetModule::get().open(url, options);
          },
          endpoints.context())) {}

PackPush::SnapshotPtr PackPush::read_head(remote::Remote& remote) {
  SnapshotPtr head;
  remote.with_store([&](remote::Store& store) {
    store.list();
    head = static_cast<remote::PackRepository&>(store).snapshot();
  });
  return head;
}

void PackPush::back_off(int attempts) {
  constexpr os::Duration kFirstPause = std::chrono::milliseconds(125);
  constexpr os::Duration kLongestPause = std::chrono::seconds(30);
  os::sleep_for(os::jittered(std::min(kFirstPause * (1 << std::min(attempts, 8)), kLongestPause)));
}

std::string PackPush::encode(const remote::PackIndex& index) {
  std::string encoded = index.encode();
  if (encoded.size() <= remote::PackIndex::kLargest) return encoded;
  throw Error("its index is full. Use another repository");
}

PackPush::Pack PackPush::fill(std::span<const Digest> keys, const Loader& load, Progress& progress,
                              VariantLists& variants) const {
  const std::filesystem::path file = scratch() / os::random_name();
  pack::Writer writer(file, 0600);
  variants = fill_pack(writer, keys, load, parcel::Codec::zstd, endpoints_.context(), progress);
  // A server that keeps blobs by their digest would keep a damaged twin in place of this one.
  writer.pad(os::random_name());
  writer.seal();
  return {file, writer.extents()};
}

PackPush::Pack PackPush::pack_entries(const Selection& selection, const PushOptions& options,
                                      const remote::PackIndex& head,
                                      std::vector<entry::BlobPtr>& sets, Progress& progress) const {
  std::vector<Digest> keys = selection.keys;
  const auto is_there = [&](const Digest& key) { return head.find(key) != nullptr; };
  if (!options.replace) progress.add({.present = std::erase_if(keys, is_there)});
  VariantLists variants;
  Pack entries = fill(
      keys, [&](const Digest& key) { return endpoints_.local().get(key); }, progress, variants);
  sets.insert(sets.end(), selection.lists.begin(), selection.lists.end());
  for (const auto& [key, list] : variants) sets.push_back(list);
  progress.add({.expected = variants.size()});
  return entries;
}

PackPush::Pack PackPush::pack_sets(const std::vector<entry::BlobPtr>& sets,
                                   Progress& progress) const {
  std::map<Digest, entry::BlobPtr> news;
  std::vector<Digest> keys;
  for (const entry::BlobPtr& set : sets) {
    const Digest& key = set->header().key;
    const auto earlier = news.find(key);
    const bool is_first = earlier == news.end();
    entry::BlobPtr merged = entry::Set{set, merge_for(set->head())}.added_to(
        is_first ? remote_->get_intact(key) : earlier->second);
    if (!merged) continue;
    news[key] = std::move(merged);
    if (is_first) keys.push_back(key);
  }
  progress.add({.present = sets.size() - keys.size()});
  VariantLists none;
  Pack packed = fill(keys, [&](const Digest& key) { return news.at(key); }, progress, none);
  if (const auto problems = progress.problems(); !problems.empty()) {
    throw Error(problems.front().reason);
  }
  return packed;
}

}  // namespace hotstart::transfer
