#include <fmt/core.h>

#include <array>
#include <bit>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "base/os/identity.hpp"
#include "base/os/stand_in.hpp"
#include "hotstart/error.hpp"
#include "remote/hub/hub_address.hpp"
#include "transfer/pack_push.hpp"

namespace hotstart::transfer {
namespace {

namespace fs = std::filesystem;
using remote::HubAddress;

constexpr std::string_view kCommitScript =
#include "hub_commit.inc"
    ;
constexpr int kConflictStatus = 75;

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
    remote::PackIndex::PackName name;
    std::vector<pack::Extent> extents;
  };

  explicit Staging(fs::path directory) : directory_(std::move(directory)) {
    write("commit.py", kCommitScript);
  }

  [[nodiscard]] Pack take(PackPush::Pack pack) const {
    const auto name = std::bit_cast<remote::PackIndex::PackName>(
        std::array{os::random_number(), os::random_number()});
    os::rename(pack.file, prepare(HubAddress::path_of(name)));
    return {name, std::move(pack.extents)};
  }

  /// False if the revision has moved on from `base`.
  [[nodiscard]] bool commit(const HubAddress& address, const remote::PackRepository::Snapshot& base,
                            std::span<const Pack> packs, bool on_terminal) const {
    remote::PackIndex index = base.index;
    std::vector<std::string> paths{std::string(HubAddress::kIndexPath)};
    std::size_t entries = 0;
    for (const Pack& pack : packs) {
      if (pack.extents.empty()) continue;
      index.add(pack.name, pack.extents);
      paths.push_back(HubAddress::path_of(pack.name));
      entries += pack.extents.size();
    }
    if (entries == 0) return true;
    if (base.commit.empty()) throw Error("the server does not say which commit is the latest");
    write(HubAddress::kIndexPath, PackPush::encode(index));

    os::Launch launch{
        .words = {find_python(), directory_ / "commit.py", address.is_dataset ? "dataset" : "model",
                  address.repository, address.revision, base.commit,
                  fmt::format("Add {} Hotstart entries", entries), directory_},
        .inherit_output = on_terminal};
    launch.words.insert(launch.words.end(), paths.begin(), paths.end());
    const os::Outcome outcome = os::stand_in(launch);
    if (outcome.status == 0) return true;
    if (outcome.interrupted) throw Error("the upload was interrupted");
    if (outcome.status == kConflictStatus) return false;
    throw Error(os::read_file(directory_ / "error", 2000)
                    .value_or(fmt::format("{} ended with status {}. {:.2000}", launch.words.front(),
                                          outcome.status, outcome.err)));
  }

 private:
  [[nodiscard]] fs::path prepare(std::string_view name) const {
    fs::path path = directory_ / name;
    os::make_directories(path.parent_path(), 0700);
    return path;
  }

  void write(std::string_view name, std::string_view content) const {
    const fs::path path = prepare(name);
    os::TemporaryFile file(path, 0600);
    file.fd().write_at(0, content);
    file.publish(path);
  }

  fs::path directory_;
};

}  // namespace

void push_to_hub(const Endpoints& endpoints, const settings::Url& url, const Selection& selection,
                 const PushOptions& options, Progress& progress) {
  const PackPush push(endpoints, url);
  const Staging staging(push.scratch());
  auto base = PackPush::read_head(push.remote());
  std::vector<entry::BlobPtr> sets;
  // Only the sets and the index depend on the head. The Hub takes the same pack only once.
  std::array<Staging::Pack, 2> packs{
      staging.take(push.pack_entries(selection, options, base->index, sets, progress))};
  for (int attempt = 1; attempt <= PackPush::kAttempts; ++attempt) {
    Progress of_sets;
    packs[1] = staging.take(push.pack_sets(sets, of_sets));
    if (staging.commit(HubAddress(url), *base, packs, options.on_terminal)) {
      return progress.add(of_sets.counts());
    }
    PackPush::back_off(attempt);
    base = PackPush::read_head(push.remote());
  }
  throw Error(
      fmt::format("others committed first {} times. Push again later", PackPush::kAttempts));
}

}  // namespace hotstart::transfer
