#include "remote/hub/hub_index.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "base/encoding/wire.hpp"

namespace hotstart::remote {
namespace {

constexpr std::string_view kHubIndexMagic = "hotstart hub 1\n\n";
constexpr auto kKeyOfRow = [](const HubIndex::Row& row) -> const Digest& { return row.extent.key; };

static_assert(sizeof(HubIndex::Row) == 64);

}  // namespace

std::string HubIndex::path_of(const PackName& pack) {
  return fmt::format("hotstart/v1/packs/{0:.2}/{0}{1}", wire::hex(wire::bytes_of(pack)),
                     pack::kSuffix);
}

HubIndex HubIndex::parse(std::string_view bytes) {
  if (!bytes.starts_with(kHubIndexMagic))
    throw wire::Malformed("it does not start as an index does");
  wire::Reader reader(bytes.substr(kHubIndexMagic.size()));
  const auto expected = reader.plain<Checksum>();
  if (checksum(reader.rest()) != expected) throw wire::Malformed("its checksum is wrong");
  HubIndex index;
  index.rows_.reserve(reader.rest().size() / sizeof(Row));
  while (!reader.done()) index.rows_.push_back(reader.plain<Row>());
  if (std::ranges::adjacent_find(index.rows_, std::greater_equal(), kKeyOfRow) !=
      index.rows_.end()) {
    throw wire::Malformed("its rows are out of order");
  }
  return index;
}

std::string HubIndex::encode() const {
  const std::string_view rows = wire::as_text(std::as_bytes(std::span(rows_)));
  return std::string(kHubIndexMagic).append(wire::bytes_of(checksum(rows))).append(rows);
}

const HubIndex::Row* HubIndex::find(const Digest& key) const noexcept {
  const auto found = std::ranges::lower_bound(rows_, key, {}, kKeyOfRow);
  return found != rows_.end() && found->extent.key == key ? &*found : nullptr;
}

void HubIndex::add(const PackName& pack, std::span<const pack::Extent> extents) {
  std::vector<Row> added;
  for (const pack::Extent& extent : extents) added.push_back({extent, pack});
  std::ranges::sort(added, {}, kKeyOfRow);
  std::vector<Row> merged;
  std::ranges::set_union(added, rows_, std::back_inserter(merged), {}, kKeyOfRow, kKeyOfRow);
  rows_ = std::move(merged);
}

}  // namespace hotstart::remote
