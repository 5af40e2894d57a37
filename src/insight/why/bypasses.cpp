#include "insight/why/bypasses.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace hotstart::why {

std::vector<Bypasses> read_bypasses(const disk::Layout& layout, os::Duration since) {
  std::map<std::pair<std::string, std::string>, Bypasses> kinds;
  for (const JournalRow& row : read_journal(layout)) {
    if (!row.ends_a_bypass() || row.time < since) continue;
    const std::string title = row.title();
    const Bypasses none{.key = row.key, .title = title, .reason = row.cause.detail};
    Bypasses& kind = kinds.try_emplace({title, row.cause.detail}, none).first->second;
    ++kind.compiles;
    kind.time += std::min(row.took, os::Duration::max() - kind.time);
  }
  std::vector<Bypasses> all;
  all.reserve(kinds.size());
  for (auto& [name, kind] : kinds) all.push_back(std::move(kind));
  std::ranges::sort(all, std::greater(), &Bypasses::time);
  return all;
}

}  // namespace hotstart::why
