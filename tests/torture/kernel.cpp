#include "kernel.hpp"

#include <utility>

#include "base/encoding/wire.hpp"

namespace hotstart::torture {
namespace {

constexpr std::uint64_t kVariants = 3;

fs::path tree_of(const Site& site, std::uint64_t variant) {
  return site.root / "trees" / std::to_string(variant);
}

}  // namespace

void Kernel::write_trees(const Site& site) {
  for (std::uint64_t variant = 0; variant < kVariants; ++variant) {
    write_text(tree_of(site, variant) / "tile.h", std::to_string(variant));
  }
}

// Skewed, so that processes meet on some keys while others are evicted.
Kernel::Kernel(const Site& site, std::string account, std::mt19937_64& random)
    : number_(below(random, 1 + below(random, 1 + below(random, kKeys)))),
      variant_(is_variant() ? below(random, kVariants) : 0),
      result_(number_ + (variant_ * kKeys)),
      key_("kernel", {{"number", number_}}),
      options_{.roots = {tree_of(site, variant_)},
               .values = {{"tile", std::to_string(variant_)}},
               .adapter = std::move(account)} {}

Files Kernel::compile() const {
  Files files{{"code", code()}, {"name", name()}};
  if (number_ % 4 == 2) files.depends_on_value("tile", std::to_string(variant_));
  if (number_ % 4 == 3) files.depends_on(options_.roots.front() / "tile.h");
  return files.compile_time(1ms * (number_ % 5000));
}

std::string Kernel::code() const {
  std::minstd_rand random(static_cast<std::uint32_t>(result_ + 1));
  random.discard(2);
  const std::size_t size = result_ % 1001 == 1000 ? (2 << 20) + result_ : random() % 24'000;
  std::string bytes(size, static_cast<char>(result_));
  for (std::size_t i = 0; i + 8 <= size; i += result_ % 2 == 0 ? 8 : 512) {
    bytes.replace(i, 8, wire::bytes_of((result_ << 32) + (i * 0x9E3779B97F4A7C15)));
  }
  return bytes;
}

}  // namespace hotstart::torture
