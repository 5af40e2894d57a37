#include "core/disk/item.hpp"

#include <fmt/core.h>

#include <array>

#include "base/encoding/wire.hpp"
#include "core/disk/pins.hpp"
#include "core/entry/spool.hpp"

namespace hotstart::disk {
namespace {

Item entry_item(const ItemName& name, const os::Status& file) {
  return {name, {1, static_cast<std::int64_t>(file.size)}, file.modified};
}

}  // namespace

std::vector<ItemName> list_shard(const Layout& layout, unsigned shard, std::size_t limit) {
  std::vector<ItemName> items;
  for (const std::string& name : os::list_directory(layout.shard(shard), limit)) {
    const auto item = ItemName::parse(name);
    if (item && item->shard() == shard) items.push_back(*item);
  }
  return items;
}

std::optional<Item> measure(const Layout& layout, const ItemName& name) {
  const std::string path = layout.path(name);
  const auto found = os::link_status(path);
  if (!found || found->is_directory() != name.content.has_value()) return std::nullopt;
  if (!name.content) return entry_item(name, *found);

  Item files{name, {}, found->modified};
  for (const std::string& member : os::list_directory(path)) {
    const auto file = os::link_status(fmt::format("{}/{}", path, member));
    if (file && file->is_file()) files.usage.bytes += static_cast<std::int64_t>(file->size);
  }
  return files;
}

std::optional<Item> examine(const Layout& layout, const ItemName& name) {
  std::optional<Item> item;
  if (!name.content) {
    os::attempt([&] {
      const os::Fd file = os::open_for_reading(layout.path(name));
      if (!file) return;
      const os::Status found = file.status();
      std::array<char, sizeof(entry::Header)> bytes;
      const std::size_t count = file.read_at(0, bytes.data(), bytes.size());
      item = entry_item(name, found);
      item->header = entry::Header::parse({bytes.data(), count}, found.size);
    });
  }
  return item ? item : measure(layout, name);
}

std::string read_start(const Layout& layout, const Digest& key) {
  std::string bytes;
  os::attempt([&] { bytes = os::read_file(layout.path({key}), 4096).value_or(""); });
  return bytes;
}

Usage count_shard(const Layout& layout, unsigned shard) {
  Usage usage;
  for (const ItemName& name : list_shard(layout, shard)) {
    if (const auto item = measure(layout, name)) usage += item->usage;
  }
  return usage;
}

Usage remove_item(const Layout& layout, const Item& item) {
  const std::string path = layout.path(item.name);
  if (item.name.content) {
    const os::LockFile exclusive = lock_unless_pinned(layout, item.name);
    if (!exclusive) return {};
    os::remove_tree(path);
    return item.usage;
  }

  Usage freed = os::unlink(path) ? item.usage : Usage{};
  return freed += remove_files_of(layout, item);
}

Usage remove_files_of(const Layout& layout, const Item& entry) noexcept {
  Usage freed;
  if (!entry.header) return freed;
  os::attempt([&] {
    const auto files = measure(layout, {entry.name.key, ItemName::of_files(*entry.header).content});
    if (files) freed = remove_item(layout, *files);
  });
  return freed;
}

entry::BlobPtr read_entry(const Layout& layout, const os::Fd& file, const os::Status& found,
                          const Digest& key) {
  if (!found.is_file()) throw wire::Malformed("it is not a regular file");
  return entry::read_blob(file, 0, found.size, key, [&] { return layout.new_unnamed(); });
}

}  // namespace hotstart::disk
