#include "core/cache/rejections.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "base/encoding/wire.hpp"

namespace hotstart::detail {
namespace {

/// One row of the file, which starts afresh when it is full.
struct RejectedRow {
  std::uint64_t host = 0;
  Digest key{};
  Checksum entry{};
};
constexpr std::size_t kRejectedFileSize = 1024 * sizeof(RejectedRow);

struct ServedSlot {
  /// Of the cache and the key.
  std::uint64_t tag = 0;
  Rejections::Served entry{};
};
constinit thread_local std::array<ServedSlot, 64> lately_served{};

ServedSlot& slot_of(const Digest& key) noexcept {
  return lately_served[key.back() % lately_served.size()];
}

}  // namespace

void Rejections::keep_in(const disk::Layout& layout, bool is_shared) noexcept {
  os::attempt([&] {
    if (layout.writable()) layout_ = layout;
    if (is_shared) host_ = checksum(fmt::format("{}@{}", ::geteuid(), os::host_name())).low;
    const std::string rows = os::read_file(layout.rejected(), 2 * kRejectedFileSize).value_or("");
    for (wire::Reader reader(rows); reader.rest().size() >= sizeof(RejectedRow);) {
      const auto row = reader.plain<RejectedRow>();
      if (row.host == host_) remember(row.key, row.entry, std::nullopt);
    }
  });
}

void Rejections::note_served(const entry::Head& head) const noexcept {
  const Digest& key = head.base();
  slot_of(key) = {id_ ^ DigestHash{}(key), {head.header.key, head.header.identity()}};
  if (head.variant_of) os::attempt([&] { last_variants_.put(key, slot_of(key).entry); });
}

void Rejections::forget_served(const Digest& key) const noexcept {
  if (slot_of(key).tag == (id_ ^ DigestHash{}(key))) slot_of(key) = {};
}

std::optional<Rejections::Served> Rejections::last_served(const Digest& key) const {
  if (slot_of(key).tag == (id_ ^ DigestHash{}(key))) return slot_of(key).entry;
  const auto variant = last_variants_.get(key);
  return variant ? std::optional(*variant) : std::nullopt;
}

void Rejections::remember(const Digest& key, const std::optional<Checksum>& entry,
                          std::optional<std::string> why) {
  const std::lock_guard lock(mutex_);
  const auto earlier = rejected_.get(key);
  Rejection rejection{earlier ? earlier->entries : std::vector<Checksum>(), std::move(why)};
  if (entry) rejection.entries.push_back(*entry);
  rejected_.put(key, std::move(rejection));
  any_ = true;
}

void Rejections::add(const Digest& key, const std::optional<Served>& entry, std::string why) {
  remember(key, entry ? std::optional(entry->identity) : std::nullopt, std::move(why));
  if (!entry || !layout_) return;
  os::attempt([&] {
    const std::string path = layout_->rejected();
    const os::Fd file =
        layout_->creating(path, [&] { return os::open_or_create(path, layout_->file_mode()); });
    const std::uint64_t size = file.status().size;
    if (size >= kRejectedFileSize || size % sizeof(RejectedRow) != 0) file.truncate(0);
    file.append(wire::bytes_of(RejectedRow{host_, key, entry->identity}));
  });
}

bool Rejections::is_listed(const entry::Head& head) {
  const auto found = rejected_.get(head.base());
  return found && std::ranges::count(found->entries, head.header.identity()) > 0;
}

std::optional<std::string> Rejections::reason(const Digest& key) {
  if (!any_) return std::nullopt;
  const auto found = rejected_.get(key);
  return found ? found->why : std::nullopt;
}

}  // namespace hotstart::detail
