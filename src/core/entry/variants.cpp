#include "core/entry/variants.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <set>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/os/parallel.hpp"
#include "core/entry/travel.hpp"
#include "core/key/access.hpp"
#include "core/key/key_data.hpp"

namespace hotstart::entry {
namespace {

constexpr std::string_view kVariantsMember = "variants";
constexpr os::Duration kFresh = std::chrono::minutes(1);
/// To read this many bytes takes ten times as long as to start a thread.
constexpr std::uint64_t kWorthThreads = 1 << 20;

struct Variant {
  Digest key;
  std::uint64_t created;
  std::vector<std::string_view> conditions;
};

std::string encode_variants(const std::vector<Variant>& variants) {
  std::unordered_map<std::string_view, std::size_t> places;
  std::string table;
  std::string rows;
  for (const Variant& variant : variants) {
    std::string indexes;
    for (const std::string_view condition : variant.conditions) {
      const auto [place, is_new] = places.emplace(condition, places.size());
      if (is_new) wire::put_string(table, condition);
      wire::put_number(indexes, place->second);
    }
    rows += wire::bytes_of(variant.key);
    wire::put_number(rows, variant.created);
    wire::put_string(rows, indexes);
  }
  std::string bytes;
  wire::put_number(bytes, places.size());
  return bytes.append(table).append(rows);
}

}  // namespace

Variants::Variants(std::string_view rows) {
  if (rows.empty()) return;
  wire::Reader reader(rows);
  for (std::uint64_t left = reader.number(); left > 0; --left) {
    conditions_.push_back(reader.string());
  }
  holds_.resize(conditions_.size());
  while (!reader.done() && rows_.size() < kMaxVariants) {
    rows_.push_back({reader.plain<Digest>(), reader.number(), reader.string()});
  }
}

std::size_t Variants::take_index(wire::Reader& indexes) const {
  const std::uint64_t index = indexes.number();
  if (index >= conditions_.size()) throw wire::Malformed("a variant has an unknown condition");
  return index;
}

// A new host has to read a compiler and all its headers. The largest go first, as each has only
// one thread.
void Variants::judge_files(const Row& row, const Circumstances& now) {
  std::vector<std::pair<std::uint64_t, std::size_t>> unread;
  std::uint64_t total = 0;
  for (wire::Reader indexes(row.indexes); !indexes.done();) {
    const std::size_t index = take_index(indexes);
    if (holds_[index]) continue;
    const Condition condition = Condition::parse(conditions_[index]);
    if (condition.kind != Condition::Kind::file) continue;
    std::optional<std::uint64_t> size;
    holds_[index] = now.is_known_to_hold(condition, size);
    if (!holds_[index] && !size) return;
    if (size) total += unread.emplace_back(*size, index).first;
  }
  if (total < kWorthThreads) return;
  std::ranges::sort(unread, std::greater());
  std::vector<char> held(unread.size());
  std::atomic<bool> has_failed = false;
  os::in_parallel(unread.size(), os::local_threads(), [&](std::size_t i) {
    if (has_failed) return;
    os::attempt(
        [&] { held[i] = now.failure_of(Condition::parse(conditions_[unread[i].second])) ? 0 : 1; });
    if (held[i] == 0) has_failed = true;
  });
  for (std::size_t i = 0; i < unread.size(); ++i) holds_[unread[i].second] = held[i] != 0;
}

std::optional<std::string> Variants::failure_of(const Row& row, const Circumstances& now) {
  judge_files(row, now);
  for (wire::Reader indexes(row.indexes); !indexes.done();) {
    const std::size_t index = take_index(indexes);
    if (holds_[index]) continue;
    if (auto failure = now.failure_of(Condition::parse(conditions_[index]))) return failure;
    holds_[index] = true;
  }
  return std::nullopt;
}

Set Variants::set_of(const Head& variant) {
  Variant only{variant.header.key, variant.header.created_nanoseconds, {}};
  for (wire::Reader reader(variant.conditions); !reader.done();) {
    only.conditions.push_back(reader.string());
  }
  const Key key = key::variant_list_key(variant.base());
  Head like;
  like.header.key = key.digest();
  like.header.compile_nanoseconds = variant.header.compile_nanoseconds;
  like.header.created_nanoseconds = variant.header.created_nanoseconds;
  like.key_record = detail::Access::data(key).record;
  return Set::make(like, kVariantsMember, encode_variants({only}), merge);
}

std::optional<std::string> Variants::merge(std::string_view stored, std::string_view added) {
  const auto decode = [](std::string_view bytes) {
    const Variants parsed(bytes);
    std::vector<Variant> variants;
    for (const Row& row : parsed.rows_) {
      variants.push_back({row.key, row.created, {}});
      for (wire::Reader indexes(row.indexes); !indexes.done();) {
        variants.back().conditions.push_back(parsed.conditions_[parsed.take_index(indexes)]);
      }
    }
    return variants;
  };
  std::vector<Variant> all;
  os::attempt([&] { all = decode(stored); });

  std::set<Digest> news;
  for (Variant& variant : decode(added)) {
    const auto known = std::ranges::find(all, variant.key, &Variant::key);
    if (known != all.end() && known->created >= variant.created) continue;
    news.insert(variant.key);
    (known != all.end() ? *known : all.emplace_back()) = std::move(variant);
  }
  // One that was just made stays even if its host's clock lags, or that host could never store one.
  const os::Duration now = os::wall_now();
  const auto rank = [&](const Variant& variant) {
    const bool is_fresh = std::cmp_greater(variant.created, (now - kFresh).count());
    return std::tuple(is_fresh && news.size() == 1 && news.contains(variant.key), variant.created,
                      variant.key);
  };
  std::ranges::sort(all, std::greater(), rank);
  if (all.size() > kMaxVariants) all.resize(kMaxVariants);
  if (std::ranges::none_of(all, [&](const Variant& kept) { return news.contains(kept.key); })) {
    return std::nullopt;
  }
  std::ranges::sort(all, std::greater(),
                    [](const Variant& each) { return std::tie(each.created, each.key); });
  return encode_variants(all);
}

std::vector<Digest> variants_in(Tier& tier, const Digest& key) {
  std::vector<Digest> keys;
  os::attempt([&] {
    const BlobPtr blob = tier.get(key::variant_list_key(key).digest());
    const Variants variants(rows_of(blob));
    for (const Variants::Row& row : variants.rows()) keys.push_back(row.key);
  });
  return keys;
}

void store_in(Tier& tier, const BlobPtr& blob, os::Duration patience) {
  tier.put(blob);
  list_in(tier, blob, patience);
}

void list_in(Tier& tier, const BlobPtr& blob, os::Duration patience) {
  if (!blob->head().variant_of || !tier.writable()) return;
  if (tier.kind() == TierKind::remote) {
    Variants::set_of(concealed(blob)->head()).add_to(tier, patience);
    return;
  }
  const Set set = Variants::set_of(blob->head());
  std::vector<Digest> before = variants_in(tier, blob->head().base());
  set.add_to(tier, patience);
  if (before.size() < kMaxVariants) return;
  const std::vector<Digest> after = variants_in(tier, blob->head().base());
  before.push_back(blob->header().key);
  for (const Digest& key : before) {
    if (!after.empty() && std::ranges::count(after, key) == 0) tier.remove(key);
  }
}

}  // namespace hotstart::entry
