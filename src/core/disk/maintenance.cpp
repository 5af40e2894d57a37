#include "core/disk/maintenance.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "core/disk/item.hpp"
#include "core/disk/leftovers.hpp"
#include "core/disk/pins.hpp"

namespace hotstart::disk {
namespace {

bool records(const entry::Head& head, const Digest& key) {
  return head.is_concealed ? head.header.key == key : Sha256::of(head.key_record) == key;
}

std::vector<Item> examine_all(const Layout& layout, const Watcher& watcher) {
  std::vector<Item> items;
  for_each_item(layout, watcher, [&](const ItemName& name) {
    if (const auto item = examine(layout, name)) items.push_back(*item);
  });
  return items;
}

/// Worthless items first: damaged entries, and files that belong to no entry. Returns their number.
std::size_t sort_for_eviction(std::vector<Item>& items, const Budget& budget) {
  std::set<std::uint64_t> contents;
  for (const Item& item : items) {
    if (item.header) contents.insert(*ItemName::of_files(*item.header).content);
  }
  const auto useful = std::ranges::partition(items, [&](const Item& item) {
    return item.name.content ? !contents.contains(*item.name.content) : !item.header;
  });
  // Files go before any entry, since they cost nothing but a copy to make again.
  std::ranges::sort(useful, {}, [&, now = os::wall_now()](const Item& item) {
    return std::pair(!item.name.content, budget.worth(item, now));
  });
  return items.size() - useful.size();
}

Usage would_free(const Layout& layout, const Item& item) {
  const bool pinned = item.name.content && layout.writable() && os::status(layout.pins()) &&
                      !lock_unless_pinned(layout, item.name);
  return pinned ? Usage{} : item.usage;
}

template <class Wanted>
Collected remove_while(const Layout& layout, const std::vector<Item>& items, bool dry_run,
                       const Progress& progress, Wanted wanted) {
  Collected result;
  result.leftovers = remove_leftovers(layout, os::wall_now(), dry_run);
  for (const Item& item : items) result.remaining += item.usage;
  for (std::size_t i = 0; i < items.size() && wanted(i, result.remaining); ++i) {
    if (progress.removing) progress.removing(i, items.size());
    // An entry may have taken its files with it.
    if (!os::link_status(layout.path(items[i].name))) continue;
    const Usage freed = dry_run ? would_free(layout, items[i]) : remove_item(layout, items[i]);
    result.removed += freed;
    result.remaining += -freed;
  }
  if (dry_run || (items.empty() && !os::status(layout.usage()))) return result;
  // A turn for each shard, so that writers are not kept waiting.
  for (unsigned shard = 0; shard < kShards; ++shard) Ledger(layout).recount(shard);
  return result;
}

}  // namespace

void for_each_item(const Layout& layout, const Watcher& watcher,
                   const std::function<void(const ItemName&)>& visit) {
  std::vector<ItemName> names;
  for (unsigned shard = 0; shard < kShards; ++shard) {
    std::ranges::copy(list_shard(layout, shard), std::back_inserter(names));
  }
  for (std::size_t done = 0; const ItemName& name : names) {
    visit(name);
    if (watcher) watcher(++done, names.size());
  }
}

std::vector<Digest> list_keys(const Layout& layout, std::string_view prefix) {
  std::vector<Digest> keys;
  for (unsigned shard = 0; shard < kShards; ++shard) {
    if (!wire::hex(wire::bytes_of(static_cast<std::uint8_t>(shard)))
             .starts_with(prefix.substr(0, 2))) {
      continue;
    }
    for (const ItemName& name : list_shard(layout, shard)) {
      if (!name.content && wire::hex(wire::bytes_of(name.key)).starts_with(prefix)) {
        keys.push_back(name.key);
      }
    }
  }
  std::ranges::sort(keys);
  return keys;
}

std::optional<Description> describe(const Layout& layout, const Digest& key) {
  const auto item = examine(layout, {key});
  if (!item) return std::nullopt;
  Description description{item->usage, item->last_used, {}, {}, {}, {}};
  try {
    auto bytes = os::read_file(layout.path({key}),
                               item->header ? item->header->head_size : sizeof(entry::Header));
    if (!bytes) return std::nullopt;
    description.bytes = std::make_unique<const std::string>(std::move(*bytes));
    entry::Head head = entry::Head::parse(*description.bytes, item->usage.bytes);
    if (!records(head, key)) throw wire::Malformed("it belongs to another key");
    description.key = key::parse_record(head.key_record);
    description.head = std::move(head);
  } catch (const std::runtime_error& error) {
    description.damage = error.what();
  }
  return description;
}

std::optional<std::string> find_damage(const Layout& layout, const Digest& key) {
  const os::Fd file = os::open_for_reading(layout.path({key}));
  if (!file) return std::nullopt;
  try {
    const entry::BlobPtr blob = read_entry(layout, file, file.status(), key);
    if (!records(blob->head(), key)) return "it records another key";
  } catch (const wire::Malformed& damage) {
    return damage.what();
  } catch (const os::Error& error) {
    if (!error.is(EIO)) throw;
    return error.what();
  }
  return std::nullopt;
}

bool remove_entry(const Layout& layout, const Digest& key) {
  if (!measure(layout, {key})) return false;
  Ledger ledger(layout);
  const auto item = examine(layout, {key});
  if (item) ledger.add(item->name.shard(), -remove_item(layout, *item));
  return item.has_value();
}

Collected collect_garbage(const Layout& layout, const Budget& budget, bool dry_run,
                          const Progress& progress) {
  std::vector<Item> items = examine_all(layout, progress.examining);
  const std::size_t worthless = sort_for_eviction(items, budget);
  return remove_while(layout, items, dry_run, progress,
                      [&](std::size_t index, const Usage& remaining) {
                        if (index < worthless) return true;
                        const bool evicts = budget.exceeded_by(remaining);
                        const ItemName& name = items[index].name;
                        if (evicts && !dry_run && !name.content && progress.evicting)
                          progress.evicting(name.key);
                        return evicts;
                      });
}

Collected clear(const Layout& layout, const Progress& progress) {
  const Collected result = remove_while(layout, examine_all(layout, progress.examining), false,
                                        progress, [](std::size_t, const Usage&) { return true; });
  os::unlink(layout.rejected());
  return result;
}

}  // namespace hotstart::disk
