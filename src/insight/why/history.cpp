#include "insight/why/history.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <tuple>

#include "base/encoding/wire.hpp"
#include "base/os/identity.hpp"
#include "core/disk/maintenance.hpp"
#include "core/key/key_data.hpp"
#include "core/key/title.hpp"

namespace hotstart::why {
namespace {

using TraceBucket = std::array<Trace, 8>;
constexpr std::size_t kTraceBuckets = 4096;

std::uint64_t bucket_offset(const Digest& key) noexcept {
  return ((key[1] | (std::size_t{key[2]} << 8)) % kTraceBuckets) * sizeof(TraceBucket);
}

TraceBucket read_bucket(const os::Fd& file, const Digest& key) {
  TraceBucket bucket{};
  file.read_at(bucket_offset(key), &bucket, sizeof bucket);
  return bucket;
}

std::optional<Trace> trace_in(const os::Fd& file, const Digest& key) {
  for (const Trace& row : file ? read_bucket(file, key) : TraceBucket()) {
    if (row.key == key && row.fate != Fate::unknown) return row;
  }
  return std::nullopt;
}

/// The key's own row, else a free one, else the oldest of the family that has the most, so that a
/// flood of one name leaves the others theirs. Keys that are gone are a family of their own.
const Trace& row_for(const TraceBucket& bucket, const Digest& key) {
  return *std::ranges::min_element(bucket, {}, [&](const Trace& row) {
    return std::tuple(row.key != key, row.fate != Fate::unknown,
                      -std::ranges::count(bucket, row.family, &Trace::family), row.nanoseconds);
  });
}

void write_trace(const disk::Layout& layout, const Trace& trace) {
  const std::string path = history_path(layout);
  const os::Fd file =
      layout.creating(path, [&] { return os::open_or_create(path, layout.file_mode()); });
  const TraceBucket bucket = read_bucket(file, trace.key);
  const Trace& row = row_for(bucket, trace.key);
  // An entry that is replaced keeps its place in time.
  if (row.key == trace.key && row.fate == Fate::stored && trace.fate == Fate::stored) return;
  file.write_at(bucket_offset(trace.key) + ((&row - bucket.data()) * sizeof row),
                wire::bytes_of(trace));
}

}  // namespace

std::uint16_t this_run() {
  // The first process of every container has the same id.
  static constinit std::atomic<std::uint64_t> base{0};
  if (std::uint64_t unset = 0; base.load() == 0) {
    base.compare_exchange_strong(unset, os::random_number());
  }
  return static_cast<std::uint16_t>(base.load() + ::getpid());
}

Trace Trace::of_stored(const entry::Head& head) {
  const Similarity similarity = similarity_of(head.key_record);
  const std::uint64_t size = head.header.head_size + head.header.body_size;
  return {.key = head.header.key,
          .sketch = similarity.sketch,
          .nanoseconds = os::wall_now().count(),
          .family = similarity.family,
          .run = this_run(),
          .fate = Fate::stored,
          .size_bits = static_cast<std::uint8_t>(std::bit_width(size))};
}

void note_stored(const disk::Layout& layout, const entry::Head& head) noexcept {
  if (layout.writable()) os::attempt([&] { write_trace(layout, Trace::of_stored(head)); });
}

void note_fate(const disk::Layout& layout, const Digest& key, Fate fate) noexcept {
  if (!layout.writable()) return;
  os::attempt([&] {
    write_trace(layout, {.key = key, .nanoseconds = os::wall_now().count(), .fate = fate});
  });
}

std::optional<Trace> find_trace(const disk::Layout& layout, const Digest& key) noexcept {
  std::optional<Trace> found;
  os::attempt([&] { found = trace_in(os::open_for_reading(history_path(layout)), key); });
  return found;
}

std::optional<Trace> find_absence(const disk::Layout& layout, const Digest& key,
                                  const std::optional<Digest>& lost) noexcept {
  std::optional<Trace> found;
  os::attempt([&] {
    const os::Fd file = os::open_for_reading(history_path(layout));
    if (lost) found = trace_in(file, *lost);
    if (found && found->fate == Fate::evicted) return;
    // A variant that was rejected is removed, and the rejection is in its key's trace.
    if (const auto own = trace_in(file, key)) found = own;
    if (found) return;
    const auto list = trace_in(file, key::variant_list_key(key).digest());
    if (list && list->fate == Fate::evicted) found = list;
  });
  return found;
}

std::vector<Trace> read_history(const disk::Layout& layout) {
  std::vector<Trace> rows;
  os::attempt([&] {
    const os::Fd file = os::open_for_reading(history_path(layout));
    if (!file) return;
    rows.resize(kTraceBuckets * std::tuple_size_v<TraceBucket>);
    file.read_at(0, rows.data(), rows.size() * sizeof(Trace));
  });
  return rows;
}

std::optional<os::Duration> last_compile_time(const disk::Layout& layout, std::string_view title) {
  constexpr std::size_t kMostRead = 500;
  std::vector<Trace> traces = read_history(layout);
  std::erase_if(traces, [](const Trace& trace) { return trace.fate != Fate::stored; });
  std::ranges::sort(traces, std::greater(), &Trace::nanoseconds);
  traces.resize(std::min(traces.size(), kMostRead));
  for (const Trace& trace : traces) {
    const auto entry = disk::describe(layout, trace.key);
    if (entry && entry->damage.empty() && entry->head.header.compile_nanoseconds != 0 &&
        key::title_of(entry->key, entry->head.subject) == title) {
      return entry->head.header.compile_time();
    }
  }
  return std::nullopt;
}

}  // namespace hotstart::why
