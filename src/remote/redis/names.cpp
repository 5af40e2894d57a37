#include "remote/redis/names.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding/wire.hpp"
#include "core/entry/format.hpp"

namespace hotstart::net::redis {
namespace {

/// Bounds the memory of a listing to 256 MiB.
constexpr std::size_t kMostListed = std::size_t{8} << 20;

template <class Visit>
void scan(Connection& connection, const std::string& pattern, Visit visit) {
  std::string cursor = "0";
  do {
    const Reply page = connection.call({"SCAN", cursor, "MATCH", pattern, "COUNT", "1000"});
    if (page.items.size() != 2) {
      throw Fault(Fault::Kind::refused, "the server's answer to SCAN is malformed");
    }
    for (const Reply& name : page.items[1].items) visit(name.text);
    cursor = page.items[0].text;
  } while (cursor != "0");
}

}  // namespace

Names::Names(const settings::Url& url) {
  const std::string prefix = url.option("prefix");
  start_ = fmt::format("{}:v{}:{{", prefix.empty() ? "hotstart" : prefix, entry::Header::kVersion);
}

Name Names::of(const Digest& key, std::string_view suffix) const {
  const std::string tag = wire::hex(wire::bytes_of(key));
  return {fmt::format("{}{}}}{}", start_, tag, suffix), slot_of(tag)};
}

std::vector<Digest> Names::list(Client& client, std::string_view suffix) const {
  std::vector<Digest> keys;
  const auto add = [&](std::string_view name) {
    if (!name.starts_with(start_)) return;
    const auto key = wire::from_hex<Digest>(name.substr(start_.size(), 2 * sizeof(Digest)));
    if (!key || of(*key, suffix).text != name) return;
    if (keys.size() == kMostListed) {
      throw Fault(Fault::Kind::refused,
                  fmt::format("it has more than {} entries, too many to list", kMostListed));
    }
    keys.push_back(*key);
  };
  // A prefix has none of the characters that are special in a pattern.
  const std::string pattern = fmt::format("{}*}}{}", start_, suffix);
  client.run_on_each_master([&](Connection& connection) { scan(connection, pattern, add); });
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

}  // namespace hotstart::net::redis
