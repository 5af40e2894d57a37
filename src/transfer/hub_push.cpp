#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "base/os/identity.hpp"
#include "base/os/jitter.hpp"
#include "base/os/scratch.hpp"
#include "base/os/stand_in.hpp"
#include "hotstart/error.hpp"
#include "remote/hub/hub_repository.hpp"
#include "remote/net_module.hpp"
#include "transfer/export.hpp"
#include "transfer/push.hpp"

namespace hotstart::transfer {
namespace {

namespace fs = std::filesystem;
using remote::HubIndex;

constexpr std::string_view kCommitScript =
#include "hub_commit.inc"
#include "transfer/endpoints.hpp"
    ;
constexpr int kConflictStatus = 75;
/// Each conflict is another's success, so this many hosts can push at once.
constexpr int kCommitAttempts = 64;
constexpr os::Duration kFirstCommitPause = std::chrono::milliseconds(250);
constexpr os::Duration kLongestCommitPause = std::chrono::seconds(30);

/// The interpreter that a wheel was installed for, whose environment need not be active.
std::string find_python() {
  std::error_code ignored;
  const fs::path package = fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  if (package.filename() == "hotstart") {
    const fs::path library = package.parent_path().parent_path();  // <prefix>/lib/python3.N
    const fs::path python = library.parent_path().parent_path() / "bin" / library.filename();
    if (const auto found = os::find_program(python, {})) return *found;
  }
  return "python3";
}

/// A directory laid out as the repository is, with the files of one commit.
class Staging {
 public:
  struct Pack {
    HubIndex::PackName name;
    std::vector<pack::Extent> extents;
    VariantLists variants;
  };

  explicit Staging(remote::Context context) : context_(std::move(context)) {
    write("commit.py", kCommitScript);
  }

  Pack add_pack(std::span<const Digest> keys, const Loader& load, Progress& progress) const {
    const auto name =
        std::bit_cast<HubIndex::PackName>(std::array{os::random_number(), os::random_number()});
    pack::Writer writer(prepare(HubIndex::path_of(name)), 0600);
    VariantLists variants = fill_pack(writer, keys, load, parcel::Codec::zstd, context_, progress);
    writer.seal();
    return {name, writer.extents(), std::move(variants)};
  }

  /// False if the revision has moved on from `base`.
  [[nodiscard]] bool commit(const remote::HubAddress& address,
                            const remote::HubRepository::Snapshot& base,
                            std::span<const Pack> packs, bool on_terminal) const {
    HubIndex index = base.index;
    std::vector<std::string> paths{std::string(HubIndex::kPath)};
    std::size_t entries = 0;
    for (const Pack& pack : packs) {
      if (pack.extents.empty()) continue;
      index.add(pack.name, pack.extents);
      paths.push_back(HubIndex::path_of(pack.name));
      entries += pack.extents.size();
    }
    if (entries == 0) return true;
    if (base.commit.empty()) throw Error("the server does not say which commit is the latest");
    const std::string encoded = index.encode();
    if (encoded.size() > HubIndex::kLargest)
      throw Error("its index is full. Use another repository");
    write(HubIndex::kPath, encoded);

    os::Launch launch{
        .words = {find_python(), scratch_.path() / "commit.py",
                  address.is_dataset ? "dataset" : "model", address.repository, address.revision,
                  base.commit, fmt::format("Add {} Hotstart entries", entries), scratch_.path()},
        .inherit_output = on_terminal};
    launch.words.insert(launch.words.end(), paths.begin(), paths.end());
    const os::Outcome outcome = os::stand_in(launch);
    if (outcome.status == 0) return true;
    if (outcome.interrupted) throw Error("the upload was interrupted");
    if (outcome.status == kConflictStatus) return false;
    throw Error(os::read_file(scratch_.path() / "error", 2000)
                    .value_or(fmt::format("{} ended with status {}. {:.2000}", launch.words.front(),
                                          outcome.status, outcome.err)));
  }

 private:
  [[nodiscard]] fs::path prepare(std::string_view name) const {
    fs::path path = scratch_.path() / name;
    os::make_directories(path.parent_path(), 0700);
    return path;
  }

  void write(std::string_view name, std::string_view content) const {
    const fs::path path = prepare(name);
    os::TemporaryFile file(path, 0600);
    file.fd().write_at(0, content);
    file.publish(path);
  }

  remote::Context context_;
  os::ScratchDirectory scratch_;
};

/// The lists that have news for the repository, each merged with its copy there.
Staging::Pack pack_lists(const Staging& staging, remote::Remote& hub,
                         const std::vector<entry::BlobPtr>& lists, Progress& progress) {
  std::map<Digest, entry::BlobPtr> news;
  std::vector<Digest> keys;
  for (const entry::BlobPtr& list : lists) {
    const Digest& key = list->header().key;
    entry::BlobPtr blob = entry::Set{list, merge_for(list->head())}.added_to(hub.get_intact(key));
    if (!blob) continue;
    news.emplace(key, std::move(blob));
    keys.push_back(key);
  }
  progress.add({.present = lists.size() - keys.size()});
  Staging::Pack pack =
      staging.add_pack(keys, [&](const Digest& key) { return news.at(key); }, progress);
  if (const auto problems = progress.problems(); !problems.empty())
    throw Error(problems.front().reason);
  return pack;
}

}  // namespace

void push_to_hub(const Endpoints& endpoints, const settings::Url& url, const Selection& selection,
                 const PushOptions& options, Progress& progress) {
  // The Remote retries and verifies; the store behind it says which commit was read.
  const remote::HubRepository* repository = nullptr;
  const auto open = [&] {
    auto store = remote::NetModule::get().open(url, endpoints.context().store);
    repository = static_cast<const remote::HubRepository*>(store.get());
    return store;
  };
  const auto hub = std::make_shared<remote::Remote>(url.name, true, open, endpoints.context());
  const auto read_head = [&] {
    hub->list();
    return repository->snapshot();
  };

  auto base = read_head();
  std::vector<Digest> keys = selection.keys;
  if (!options.replace) {
    progress.add({.present = std::erase_if(
                      keys, [&](const Digest& key) { return base->index.find(key) != nullptr; })});
  }
  const Staging staging(endpoints.context());
  // Only the lists and the index depend on the head. The Hub takes the same pack only once.
  std::array<Staging::Pack, 2> packs{staging.add_pack(
      keys, [&](const Digest& key) { return endpoints.local().get(key); }, progress)};
  std::vector<entry::BlobPtr> sets = selection.lists;
  for (const auto& [key, list] : packs[0].variants) sets.push_back(list);
  progress.add({.expected = packs[0].variants.size()});

  os::Duration pause = kFirstCommitPause;
  for (int attempt = 0; attempt < kCommitAttempts; ++attempt) {
    Progress lists;
    packs[1] = pack_lists(staging, *hub, sets, lists);
    if (staging.commit(remote::HubAddress(url), *base, packs, options.on_terminal)) {
      return progress.add(lists.counts());
    }
    os::sleep_for(os::jittered(pause));
    pause = std::min(2 * pause, kLongestCommitPause);
    base = read_head();
  }
  throw Error(fmt::format("others committed first {} times. Push again later", kCommitAttempts));
}

}  // namespace hotstart::transfer
