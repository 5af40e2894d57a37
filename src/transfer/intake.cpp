#include "transfer/intake.hpp"

#include <fmt/core.h>

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "base/os/parallel.hpp"
#include "core/entry/variants.hpp"
#include "core/pack/pack.hpp"
#include "hotstart/error.hpp"
#include "insight/why/remote_index.hpp"
#include "transfer/endpoints.hpp"
#include "transfer/selection.hpp"

namespace hotstart::transfer {
namespace {

using Sources = std::vector<entry::Tier*>;

Progress::Counts take_blob(const Endpoints& endpoints, const entry::BlobPtr& blob) {
  if (!endpoints.store(blob)) return {.present = 1};
  return {.copied = 1, .bytes = blob->size()};
}

Progress::Counts take(const Endpoints& endpoints, const Digest& key, const Sources& sources,
                      bool replace) {
  const entry::BlobPtr own = replace ? nullptr : endpoints.local().get_intact(key);
  if (own && merge_for(own->head()) == nullptr) {
    list_in(endpoints.disk(), own, endpoints.context().store.timeout / 4);
    return {.present = 1};
  }
  std::string failure;
  for (entry::Tier* const source : sources) {
    entry::BlobPtr blob;
    try {
      blob = source->get(key);
    } catch (const std::runtime_error& error) {
      if (failure.empty()) failure = fmt::format("{}: {}", source->name(), error.what());
    }
    if (!blob) continue;
    // Each variant is listed as it is stored, so their lists need no copying.
    if (merge_for(blob->head()) == entry::Variants::merge) return {.present = 1};
    return take_blob(endpoints, blob);
  }
  if (!failure.empty()) throw Error(failure);
  return {.missing = 1};
}

/// Each key that some remote lists, with the remotes that do.
std::map<Digest, Sources> list_all(std::span<remote::Remote* const> remotes, Progress& progress) {
  std::map<Digest, Sources> listed;
  for (remote::Remote* const remote : remotes) {
    try {
      const auto keys = remote->list();
      if (!keys) throw Error("this kind of server cannot list its entries. Name them with --label");
      for (const Digest& key : *keys) {
        if (!why::is_index(key)) listed[key].push_back(remote);
      }
    } catch (const std::runtime_error& error) {
      progress.fail({std::nullopt, fmt::format("{}: {}", remote->name(), error.what())}, 0);
    }
  }
  return listed;
}

}  // namespace

void import_pack(const Endpoints& endpoints, const std::string& path, bool replace,
                 Progress& progress) {
  pack::Pack pack(path, endpoints.context().for_packs());
  if (pack.failure()) throw Error(fmt::format("cannot import {}: {}", path, *pack.failure()));
  const pack::Pack::Listing listing = pack.list();
  if (listing.damaged_slots != 0) {
    progress.fail({std::nullopt, fmt::format("{}: {} slot(s) of its index are damaged", path,
                                             listing.damaged_slots)},
                  0);
  }
  const std::vector<Digest>& keys = listing.keys;
  progress.add({.expected = keys.size()});
  os::in_parallel(keys.size(), os::local_threads(), [&](std::size_t i) {
    progress.attempt(keys[i], [&] { return take(endpoints, keys[i], {&pack}, replace); });
  });
}

void pull(const Endpoints& endpoints, const std::optional<std::string>& label, bool replace,
          Progress& progress) {
  std::vector<remote::Remote*> remotes;
  for (const Endpoints::Outside& source : endpoints.outside()) {
    if (source.remote != nullptr) remotes.push_back(source.remote);
  }
  if (remotes.empty()) {
    throw UsageError(
        "there is no remote to pull from. Name one with --remote or HOTSTART_REMOTE; for a pack, "
        "use hotstart import");
  }

  std::vector<std::pair<Digest, Sources>> wanted;
  if (label) {
    const Label found = find_label(endpoints, *label);
    progress.add({.expected = 1});
    progress.attempt(found.digest(), [&] { return take_blob(endpoints, found.blob()); });
    const Sources all(remotes.begin(), remotes.end());
    for (const Digest& key : found.keys()) wanted.emplace_back(key, all);
  } else {
    for (auto& [key, sources] : list_all(remotes, progress))
      wanted.emplace_back(key, std::move(sources));
  }
  progress.add({.expected = wanted.size()});
  os::in_parallel(wanted.size(), os::kNetworkThreads, [&](std::size_t i) {
    const Digest& key = wanted[i].first;
    progress.attempt(key, [&] { return take(endpoints, key, wanted[i].second, replace); });
  });
}

}  // namespace hotstart::transfer
