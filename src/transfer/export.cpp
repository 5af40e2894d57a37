#include "transfer/export.hpp"

#include <fmt/core.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "base/os/parallel.hpp"
#include "base/os/spawning.hpp"
#include "core/entry/travel.hpp"
#include "core/entry/variants.hpp"
#include "hotstart/error.hpp"
#include "transfer/endpoints.hpp"

namespace hotstart::transfer {
namespace {

/// As for any file that a user asks for: an image is often built by one user and run by another.
mode_t public_file_mode() { return 0666 & ~os::file_creation_mask(); }

entry::BlobPtr find_anywhere(const Endpoints& endpoints, const Digest& key) {
  std::exception_ptr failure;
  for (std::size_t i = 0; i <= endpoints.outside().size(); ++i) {
    try {
      if (auto blob = (i == 0 ? endpoints.local() : *endpoints.outside()[i - 1].tier).get(key))
        return blob;
    } catch (const std::runtime_error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  return nullptr;
}

void add_list(VariantLists& lists, const entry::Set& set) {
  entry::BlobPtr& list = lists[set.key()];
  if (entry::BlobPtr merged = set.added_to(list)) list = std::move(merged);
}

}  // namespace

VariantLists fill_pack(pack::Writer& writer, std::span<const Digest> keys, const Loader& load,
                       parcel::Codec codec, const remote::Context& context, Progress& progress) {
  std::mutex mutex;
  std::condition_variable turn_passed;
  std::size_t turn = 0;
  std::exception_ptr failure;
  std::atomic<bool> failed{false};
  VariantLists lists;

  os::in_parallel(keys.size(), os::local_threads(), [&](std::size_t i) {
    std::optional<entry::Spool> parcel;
    std::optional<entry::Set> listed;
    if (!failed) {
      progress.attempt(keys[i], [&]() -> Progress::Counts {
        entry::BlobPtr blob = load(keys[i]);
        if (!blob) return {.missing = 1};
        if (merge_for(blob->head()) == nullptr) blob = concealed(blob);
        if (blob->head().variant_of) listed = entry::Variants::set_of(blob->head());
        parcel.emplace(parcel::wrap(*blob, codec, context.trust, context.place));
        return {.copied = 1, .bytes = blob->size()};
      });
    }
    std::unique_lock lock(mutex);
    turn_passed.wait(lock, [&] { return turn == i; });
    try {
      if (parcel && !failed) writer.add(parcel->view());
      if (parcel && listed) add_list(lists, *listed);
    } catch (const std::exception&) {
      failure = std::current_exception();
      failed = true;
    }
    ++turn;
    turn_passed.notify_all();
  });
  if (failure) std::rethrow_exception(failure);
  return lists;
}

std::uint64_t export_pack(const Endpoints& endpoints, const Filter& filter, const std::string& path,
                          parcel::Codec codec, Progress& progress) {
  Selection selection = select(endpoints, filter);
  std::map<Digest, entry::BlobPtr> lists;
  for (const entry::BlobPtr& list : selection.lists) {
    lists.emplace(list->header().key, list);
    selection.keys.push_back(list->header().key);
  }
  const Loader load = [&](const Digest& key) {
    if (const auto list = lists.find(key); list != lists.end()) return list->second;
    // What a run read from a pack, or on another host, need not be in the directory.
    return filter.label ? find_anywhere(endpoints, key) : endpoints.local().get(key);
  };
  remote::Context context = endpoints.context();
  context.place = [&] { return os::create_unnamed(std::filesystem::absolute(path).parent_path()); };

  try {
    pack::Writer writer(path, public_file_mode());
    progress.add({.expected = selection.keys.size()});
    for (const auto& [key, list] :
         fill_pack(writer, selection.keys, load, codec, context, progress)) {
      writer.add(parcel::wrap(*list, codec, context.trust, context.place).view());
    }
    if (writer.extents().size() > (filter.label ? 1 : 0)) return writer.seal();
  } catch (const os::Error& error) {
    throw Error(fmt::format("cannot write {}: {}", path, error.code().message()));
  }
  const auto problems = progress.problems();
  throw Error(fmt::format("{} was not written, since {}", path,
                          problems.empty() ? fmt::format("{} has no such entry. See hotstart ls",
                                                         endpoints.disk().name())
                                           : "no entry could be read: " + problems.front().reason));
}

}  // namespace hotstart::transfer
