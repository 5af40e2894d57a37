#include "remote/packed/pack_index.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "base/encoding/wire.hpp"

namespace hotstart::remote {
namespace {

constexpr std::string_view kPackIndexMagic = "hotstart hub 1\n\n";
constexpr auto kKeyOfRow = [](const PackIndex::Row& row) -> const Digest& {
  return row.extent.key;
};

static_assert(sizeof(PackIndex::Row) == 64);

}  // namespace

PackIndex PackIndex::parse(std::string_view bytes) {
  if (!bytes.starts_with(kPackIndexMagic))
    throw wire::Malformed("it does not start as an index does");
  wire::Reader reader(bytes.substr(kPackIndexMagic.size()));
  const auto expected = reader.plain<Checksum>();
  if (checksum(reader.rest()) != expected) throw wire::Malformed("its checksum is wrong");
  PackIndex index;
  index.rows_.reserve(reader.rest().size() / sizeof(Row));
  while (!reader.done()) index.rows_.push_back(reader.plain<Row>());
  if (std::ranges::adjacent_find(index.rows_, std::greater_equal(), kKeyOfRow) !=
      index.rows_.end()) {
    throw wire::Malformed("its rows are out of order");
  }
  return index;
}

std::string PackIndex::encode() const {
  const std::string_view rows = wire::as_text(std::as_bytes(std::span(rows_)));
  return std::string(kPackIndexMagic).append(wire::bytes_of(checksum(rows))).append(rows);
}

const PackIndex::Row* PackIndex::find(const Digest& key) const noexcept {
  const auto found = std::ranges::lower_bound(rows_, key, {}, kKeyOfRow);
  return found != rows_.end() && found->extent.key == key ? &*found : nullptr;
}

void PackIndex::add(const PackName& pack, std::span<const pack::Extent> extents) {
  std::vector<Row> added;
  for (const pack::Extent& extent : extents) added.push_back({extent, pack});
  std::ranges::sort(added, {}, kKeyOfRow);
  std::vector<Row> merged;
  std::ranges::set_union(added, rows_, std::back_inserter(merged), {}, kKeyOfRow, kKeyOfRow);
  rows_ = std::move(merged);
}

void PackIndex::remove(const PackName& pack) {
  std::erase_if(rows_, [&](const Row& row) { return row.pack == pack; });
}

}  // namespace hotstart::remote
