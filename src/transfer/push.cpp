#include "transfer/push.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/os/parallel.hpp"
#include "core/disk/maintenance.hpp"
#include "core/entry/variants.hpp"
#include "hotstart/error.hpp"

namespace hotstart::transfer {
namespace {

bool is_variant(const Endpoints& endpoints, const Digest& key) {
  const auto found = disk::describe(endpoints.disk().layout(), key);
  return found && found->head.variant_of;
}

void push_to_store(const Endpoints& endpoints, remote::Remote& remote, const Selection& selection,
                   bool replace, Progress& progress) {
  const auto attempt = [&](const Digest& key, const auto& work) {
    progress.attempt(key, [&]() -> Progress::Counts {
      try {
        return work();
      } catch (const Fault& fault) {
        throw Error(fmt::format("{}: {}", remote.name(), fault.what()));
      }
    });
  };
  os::in_parallel(selection.keys.size(), os::kNetworkThreads, [&](std::size_t i) {
    const Digest& key = selection.keys[i];
    attempt(key, [&]() -> Progress::Counts {
      const bool is_present = !replace && remote.contains(key);
      // The remote's list may have lost a variant that it still has.
      if (is_present && !is_variant(endpoints, key)) return {.present = 1};
      const entry::BlobPtr blob = endpoints.local().get(key);
      if (!blob) return {.missing = 1};
      if (is_present) {
        list_in(remote, blob, endpoints.context().store.timeout / 2);
        return {.present = 1};
      }
      endpoints.send(remote, blob);
      endpoints.events().emit({.kind = events::Event::Kind::stored,
                               .entry = blob.get(),
                               .tier = remote.kind(),
                               .place = &remote});
      return {.copied = 1, .bytes = blob->size()};
    });
  });
  // Last, so that whoever reads a list finds its entries.
  for (const entry::BlobPtr& list : selection.lists) {
    attempt(list->header().key, [&]() -> Progress::Counts {
      if (!endpoints.send(remote, list)) return {.present = 1};
      return {.copied = 1, .bytes = list->size()};
    });
  }
}

}  // namespace

void push(const Endpoints& endpoints, const Filter& filter, const PushOptions& options,
          Progress& progress) {
  const auto targets = static_cast<std::uint64_t>(
      std::ranges::count(endpoints.config().remotes, true, &settings::Url::takes_pushes));
  if (targets == 0) {
    throw UsageError(
        "there is no writable remote to push to. Name one with --remote or HOTSTART_REMOTE; for a "
        "pack, use hotstart export");
  }
  if (endpoints.config().readonly)
    throw Error("cannot push while readonly is set. See hotstart config");
  if (endpoints.context().trust.required() && !endpoints.context().trust.can_sign()) {
    throw UsageError(
        "trusted_keys is set and signing_key is not, so hosts like this one would refuse what it "
        "pushes. Set signing_key");
  }

  const Selection selection = select(endpoints, filter);
  progress.add({.expected = targets * (selection.keys.size() + selection.lists.size())});
  for (const Endpoints::Outside& target : endpoints.outside()) {
    if (!target.url.takes_pushes) continue;
    if (!target.url.holds_packs()) {
      push_to_store(endpoints, *target.remote, selection, options.replace, progress);
      continue;
    }
    const Progress::Counts before = progress.counts();
    try {
      const auto push_packs =
          target.url.kind == settings::Url::Kind::hub ? push_to_hub : push_to_registry;
      push_packs(endpoints, target.url, selection, options, progress);
    } catch (const std::runtime_error& error) {
      progress.fail_since(before, fmt::format("{}: {}", target.url.name, error.what()));
    }
  }
}

}  // namespace hotstart::transfer
