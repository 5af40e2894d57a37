#include "transfer/export.hpp"

#include <fmt/core.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "hotstart/error.hpp"
#include "os/parallel.hpp"
#include "os/spawning.hpp"

namespace hotstart::transfer {
namespace {

/// As for any file that a user asks for: an image is often built by one user and run by another.
mode_t public_file_mode() { return 0666 & ~os::file_creation_mask(); }

entry::ImagePtr find_anywhere(const Site& site, const Digest& key) {
  std::exception_ptr failure;
  for (std::size_t i = 0; i <= site.outside().size(); ++i) {
    try {
      if (auto image = (i == 0 ? site.local() : *site.outside()[i - 1].tier).get(key)) return image;
    } catch (const std::runtime_error&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
  return nullptr;
}

}  // namespace

void fill_pack(pack::Writer& writer, std::span<const Digest> keys, const Loader& load,
               remote::Codec codec, const remote::Context& context, Tally& tally) {
  std::mutex mutex;
  std::condition_variable turn_passed;
  std::size_t turn = 0;
  std::exception_ptr failure;
  std::atomic<bool> failed{false};

  os::in_parallel(keys.size(), os::local_threads(), [&](std::size_t i) {
    std::optional<entry::Spool> parcel;
    if (!failed) {
      tally.attempt(keys[i], [&]() -> Tally::Counts {
        const entry::ImagePtr image = load(keys[i]);
        if (!image) return {.missing = 1};
        parcel.emplace(remote::wrap(*image, codec, context.trust, context.place));
        return {.copied = 1, .bytes = image->bytes().size()};
      });
    }
    std::unique_lock lock(mutex);
    turn_passed.wait(lock, [&] { return turn == i; });
    try {
      if (parcel && !failed) writer.add(parcel->view());
    } catch (const std::exception&) {
      failure = std::current_exception();
      failed = true;
    }
    ++turn;
    turn_passed.notify_all();
  });
  if (failure) std::rethrow_exception(failure);
}

std::uint64_t export_pack(const Site& site, const Filter& filter, const std::string& path,
                          remote::Codec codec, Tally& tally) {
  Selection selection = select(site, filter);
  std::map<Digest, entry::ImagePtr> lists;
  for (const entry::ImagePtr& list : selection.lists) {
    lists.emplace(list->header().key, list);
    selection.keys.push_back(list->header().key);
  }
  const Loader load = [&](const Digest& key) {
    if (const auto list = lists.find(key); list != lists.end()) return list->second;
    // What a run read from a pack, or on another host, need not be in the directory.
    return filter.label ? find_anywhere(site, key) : site.local().get(key);
  };
  remote::Context context = site.context();
  context.place = [&] { return os::create_unnamed(std::filesystem::absolute(path).parent_path()); };

  try {
    pack::Writer writer(path, public_file_mode());
    tally.add({.expected = selection.keys.size()});
    fill_pack(writer, selection.keys, load, codec, context, tally);
    if (writer.extents().size() > (filter.label ? 1 : 0)) return writer.seal();
  } catch (const os::Error& error) {
    throw Error(fmt::format("cannot write {}: {}", path, error.code().message()));
  }
  const auto problems = tally.problems();
  throw Error(fmt::format(
      "{} was not written, since {}", path,
      problems.empty() ? fmt::format("{} has no such entry. See hotstart ls", site.disk().name())
                       : "no entry could be read: " + problems.front().reason));
}

}  // namespace hotstart::transfer
