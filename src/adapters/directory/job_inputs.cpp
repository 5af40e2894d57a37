#include "adapters/directory/job_inputs.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "core/entry/variants.hpp"

namespace hotstart::directory {
namespace {

constexpr std::string_view kConditional = ".tmp-if/";
constexpr std::size_t kGroupSize = kConditional.size() + 16;

}  // namespace

JobInputs::JobInputs(Repository& store, const SharedFolder& folder, Place place)
    : store_(store),
      directory_(std::filesystem::canonical(folder.path())),
      alone_(folder.alone()),
      place_(std::move(place)),
      uses_(directory_) {
  uses_.catch_up();
  suit_ = uses_.place() && uses_.place()->roots == place_.roots && uses_.change().empty();
}

Listing JobInputs::select(const Listing& stored) {
  Listing chosen;
  std::vector<Listing::const_iterator> groups;
  for (auto next = stored.begin(); next != stored.end(); ++next) {
    if (!next->first.starts_with(kConditional)) {
      chosen.insert(chosen.end(), *next);
    } else if (next->first.size() == kGroupSize) {
      groups.push_back(next);
    }
  }
  std::ranges::sort(groups, std::greater(), [](auto group) { return group->second.revision; });
  groups.resize(std::min(groups.size(), entry::kMaxVariants));

  for (const auto group : groups) {
    const auto [judged, is_new] = judged_.try_emplace(group->first);
    os::attempt([&] {
      if (!is_new) return;
      Conditions conditions = conditions_in(store_.load(group->second.content).value().bytes);
      const std::string failure = failure_of(conditions, place_);
      if (failure.empty()) judged->second = std::move(conditions);
      if (refusal_.empty()) refusal_ = failure;
    });
    const std::string folder = group->first + '/';
    for (auto next = stored.lower_bound(folder);
         judged->second && next != stored.end() && next->first.starts_with(folder); ++next) {
      const std::string path = next->first.substr(folder.size());
      const bool is_link = next->second.kind == ListedFile::Kind::link;
      if (is_link && !stays_inside(path, next->second.content)) continue;
      ListedFile& present = chosen[path];
      if (next->second <= present) continue;
      present = next->second;
      selected_.insert(group->first);
    }
  }
  return chosen;
}

void JobInputs::begin(bool keeps_others) {
  Conditions found = alone_ && keeps_others ? uses_.conditions() : Conditions();
  for (const std::string& group : selected_) found.merge(Conditions(judged_[group].value()));
  if (alone_) {
    os::unlink(log());
    os::create_exclusive(log(), 0600);
    uses_ = Uses(directory_);
  }
  append(began_, place_.encode());
  append({.kind = toolchain::Use::Kind::conditions}, encode(found));
}

std::string JobInputs::log() const { return directory_ + std::string(toolchain::kUseLogSuffix); }

std::string JobInputs::doubt() {
  uses_.catch_up();
  const std::string gap = uses_.gap();
  return gap.empty() ? uses_.change() : gap;
}

// A removal holds everywhere, so that no older version of the file comes back in its place.
Listing JobInputs::qualify(Listing changes) {
  const auto is_removal = [](const auto& row) {
    return row.second.kind == ListedFile::Kind::removed;
  };
  if (std::ranges::all_of(changes, is_removal)) return changes;
  const std::string bytes = encode(uses_.conditions());
  if (bytes.empty()) return changes;
  const std::string digest(wire::bytes_of(Sha256::of(bytes)));
  store_.save(digest, bytes);
  const std::string group = (std::string(kConditional) + wire::hex(digest)).substr(0, kGroupSize);
  Listing stored{{group, {.size = bytes.size(), .content = digest}}};
  for (auto& row : changes) {
    stored[group].revision = std::max(stored[group].revision, row.second.revision);
    stored[is_removal(row) ? row.first : group + '/' + row.first] = row.second;
  }
  return stored;
}

void JobInputs::append(const toolchain::Use& head, std::string_view text) const {
  toolchain::Use use = head;
  use.size = text.size();
  toolchain::append_to_use_log(log().c_str(),
                               std::array{iovec{&use, sizeof use}, toolchain::part_of(text)});
}

}  // namespace hotstart::directory
