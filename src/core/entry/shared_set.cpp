#include "core/entry/shared_set.hpp"

#include <algorithm>
#include <memory>

#include "base/os/jitter.hpp"
#include "core/lease/await.hpp"

namespace hotstart::entry {
namespace {

constexpr int kRounds = 8;

/// Null if it cannot be had. If the tier itself is failing, the next step tells.
std::unique_ptr<lease::Lease> turn_to_add(Tier& tier, const Digest& key, os::Duration patience) {
  std::unique_ptr<lease::Lease> turn;
  os::attempt([&] { turn = tier.request_lease(key); });
  if (turn && !lease::await(*turn, patience)) turn.reset();
  return turn;
}

}  // namespace

Set Set::make(const Head& like, std::string_view member, std::string_view rows, Merge merge) {
  Head head;
  head.header.key = like.header.key;
  head.header.body_checksum = checksum(rows);
  head.header.compile_nanoseconds = like.header.compile_nanoseconds;
  head.header.created_nanoseconds = like.header.created_nanoseconds;
  head.key_record = like.key_record;
  head.members.push_back({.name = member, .mode = 0644, .size = rows.size()});
  head.lay_out();
  os::Buffer buffer = os::Buffer::allocate(head.header.head_size + rows.size());
  std::ranges::copy(rows, std::ranges::copy(head.encode(), buffer.data()).out);
  return {std::make_shared<const Blob>(std::move(buffer)), merge};
}

BlobPtr Set::added_to(const BlobPtr& stored) const {
  Head head = blob->head();
  if (head.members.size() != 1) throw wire::Malformed("it is not a set");
  const std::optional<std::string> rows = merge(rows_of(stored), rows_of(blob));
  if (!rows) return nullptr;
  for (const auto time : {&Header::compile_nanoseconds, &Header::created_nanoseconds}) {
    if (stored) head.header.*time = std::max(head.header.*time, stored->header().*time);
  }
  return make(head, head.members.front().name, *rows, merge).blob;
}

bool Set::add_to(Tier& tier, os::Duration patience) const {
  const bool is_careful = patience > os::Duration::zero();
  const std::unique_ptr<lease::Lease> turn =
      is_careful ? turn_to_add(tier, key(), patience) : nullptr;
  for (int round = 0; round < kRounds; ++round) {
    const os::Duration start = os::monotonic_now();
    const BlobPtr merged = added_to(tier.get_intact(key()));
    if (!merged) return round > 0;
    tier.put_set(merged);
    if (turn || !is_careful) break;
    // Long enough for a writer that read before our write to have made its own.
    const os::Duration taken = os::monotonic_now() - start;
    os::sleep_for(os::jittered(std::min(taken * (4 << round), patience)));
  }
  return true;
}

std::string_view rows_of(const BlobPtr& set) noexcept {
  if (!set || set->head().members.size() != 1) return {};
  return set->content(set->head().members.front());
}

}  // namespace hotstart::entry
