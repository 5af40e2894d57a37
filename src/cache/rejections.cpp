#include "cache/rejections.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "encoding/wire.hpp"

namespace hotstart::detail {
namespace {

/// One row of the file, which starts afresh when it is full.
struct RejectedRow {
  std::uint64_t host = 0;
  Digest key{};
  Checksum entry{};
};
constexpr std::size_t kRejectedFileSize = 1024 * sizeof(RejectedRow);

struct Served {
  /// Of the cache and the key.
  std::uint64_t tag = 0;
  Checksum entry{};
};
constinit thread_local std::array<Served, 64> lately_served{};

Served& slot_of(const Digest& key) noexcept {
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

void Rejections::note_served(const entry::Header& header) const noexcept {
  slot_of(header.key) = {id_ ^ DigestHash{}(header.key), header.head_checksum};
}

std::optional<Checksum> Rejections::last_served(const Digest& key) const noexcept {
  const Served& served = slot_of(key);
  return served.tag == (id_ ^ DigestHash{}(key)) ? std::optional(served.entry) : std::nullopt;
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

void Rejections::add(const Digest& key, const std::optional<Checksum>& entry, std::string why) {
  remember(key, entry, std::move(why));
  if (!entry || !layout_) return;
  os::attempt([&] {
    const std::string path = layout_->rejected();
    const os::Fd file =
        layout_->creating(path, [&] { return os::open_or_create(path, layout_->file_mode()); });
    const std::uint64_t size = file.status().size;
    if (size >= kRejectedFileSize || size % sizeof(RejectedRow) != 0) file.truncate(0);
    file.append(wire::bytes_of(RejectedRow{host_, key, *entry}));
  });
}

bool Rejections::is_listed(const entry::Header& header) {
  const auto found = rejected_.get(header.key);
  return found && std::ranges::count(found->entries, header.head_checksum) > 0;
}

std::optional<std::string> Rejections::reason(const Digest& key) {
  if (!any_) return std::nullopt;
  const auto found = rejected_.get(key);
  return found ? found->why : std::nullopt;
}

}  // namespace hotstart::detail
