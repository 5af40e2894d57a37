#include "insight/sinks/adapters.hpp"

#include <algorithm>

#include "base/encoding/text.hpp"
#include "base/encoding/wire.hpp"
#include "core/disk/disk_tier.hpp"
#include "core/entry/variants.hpp"
#include "core/key/key_data.hpp"

namespace hotstart::sinks {
namespace {

std::string start_of_first_variant(const disk::Layout& layout, const Digest& list) {
  std::string start;
  os::attempt([&] {
    const entry::BlobPtr blob = disk::DiskTier({layout.dir(), 0}, {}).get(list);
    const entry::Variants variants(rows_of(blob));
    for (const entry::Variants::Row& row : variants.rows()) {
      if (start.empty()) start = read_start(layout, row.key);
    }
  });
  return start;
}

}  // namespace

std::string_view adapter_of(std::string_view named, std::string_view key_name) noexcept {
  if (!named.empty()) return named;
  const auto* const end =
      std::ranges::find_if(key_name, [](char c) { return c == '.' || c == '-'; });
  const auto* const found =
      std::ranges::find(kKnownAdapters, std::string_view(key_name.begin(), end));
  return found != kKnownAdapters.end() ? *found : kKnownAdapters.front();
}

std::string_view adapter_of_entry(std::string_view start) noexcept {
  std::string_view named = entry::adapter_at_start(start);
  std::string_view key_name;
  if (const std::size_t at = start.find(key::kRecordMagic); at != std::string_view::npos) {
    wire::Reader record(start.substr(at + key::kRecordMagic.size()));
    os::attempt([&] { key_name = record.string(); });
    if (key_name == key::kVariantListName) return {};
    // Entries of format 1 name no adapter, and jit_cache's have the names of the user's functions.
    if (named.empty() && record.rest().find("\x08jit.code") != std::string_view::npos) {
      named = "jit_cache";
    }
  }
  return adapter_of(named, key_name);
}

std::string plain_name(std::string_view adapter) {
  std::string name(adapter.substr(0, 64));
  std::ranges::replace_if(name, [](char c) { return !is_alphanumeric_or(c, ".-"); }, '_');
  return name;
}

std::map<std::string, disk::Usage> usage_by_adapter(const disk::Layout& layout,
                                                    const disk::Watcher& watcher) {
  std::map<std::string, disk::Usage> usage;
  for_each_item(layout, watcher, [&](const disk::ItemName& name) {
    const auto item = measure(layout, name);
    if (!item) return;
    std::string start = read_start(layout, name.key);
    if (adapter_of_entry(start).empty()) start = start_of_first_variant(layout, name.key);
    usage[plain_name(adapter_of(adapter_of_entry(start), {}))] += item->usage;
  });
  return usage;
}

}  // namespace hotstart::sinks
