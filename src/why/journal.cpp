#include "why/journal.hpp"

#include <fmt/core.h>

#include <limits>
#include <utility>

#include "encoding/readable.hpp"
#include "encoding/wire.hpp"
#include "key/access.hpp"
#include "key/key_data.hpp"

namespace hotstart::why {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kEventMagic = "\xffmiss";
/// Room for about 150 misses of a framework, and twice that with the old file.
constexpr std::size_t kJournalSize = 256 << 10;
constexpr std::size_t kLongestRecord = 32 << 10;
constexpr std::size_t kLongestDetail = 2048;

constexpr std::uint64_t kIsMiss = 1;
constexpr std::uint64_t kIsAbridged = 2;

std::string encode_event(const Event& event) {
  std::string body(wire::bytes_of(event.key));
  wire::put_number(body, (event.is_miss ? kIsMiss : 0) | (event.abridged ? kIsAbridged : 0));
  wire::put_number(body, static_cast<std::uint64_t>(event.cause.miss));
  wire::put_number(body, event.run);
  wire::put_number(body, event.time.count());
  wire::put_number(body, event.cause.since.count());
  wire::put_string(body, std::string_view(event.cause.detail).substr(0, kLongestDetail));
  wire::put_string(body, event.record);
  std::string bytes = std::string(kEventMagic).append(wire::bytes_of(checksum(body)));
  wire::put_string(bytes, body);
  return bytes;
}

Event take_event(wire::Reader& journal) {
  const auto check = journal.plain<Checksum>();
  wire::Reader body(journal.string());
  if (body.rest().size() > 2 * kLongestRecord || checksum(body.rest()) != check) {
    throw wire::Malformed("its checksum is wrong");
  }
  const auto time = [&] {
    return os::Duration(body.number() & std::numeric_limits<std::int64_t>::max());
  };
  Event event{.key = body.plain<Digest>()};
  const std::uint64_t flags = body.number();
  event.is_miss = (flags & kIsMiss) != 0;
  event.abridged = (flags & kIsAbridged) != 0;
  const std::uint64_t miss = body.number();
  if (miss >= disk::kMissNames.size()) throw wire::Malformed("it is of a later version");
  event.cause.miss = static_cast<Miss>(miss);
  event.run = static_cast<std::uint16_t>(body.number());
  event.time = time();
  event.cause.since = time();
  event.cause.detail = body.string();
  event.record = body.string();
  return event;
}

void parse_events(std::string_view bytes, std::vector<Event>& events) {
  for (std::size_t at = 0; (at = bytes.find(kEventMagic)) != std::string_view::npos;) {
    bytes.remove_prefix(at + kEventMagic.size());
    wire::Reader reader(bytes);
    if (os::attempt([&] { events.push_back(take_event(reader)); })) bytes = reader.rest();
  }
}

}  // namespace

std::string Cause::in_words() const {
  const std::string when = since > 0s ? " " + readable_age(os::wall_now() - since) : "";
  const std::string why = detail.empty() ? "" : ": " + detail;
  switch (miss) {
    case Miss::evicted:
      return fmt::format("its entry was evicted{} to meet max_size or max_entries", when);
    case Miss::removed:
      return detail.empty() ? "its entry was removed" : "its entry is no longer in " + detail;
    case Miss::unstored:
      return fmt::format("it was compiled{}, but not stored{}", when, why);
    case Miss::damaged:
      return "its entry is damaged" + why;
    case Miss::stale:
      return "an input differs" + why;
    case Miss::rejected:
      return fmt::format("its entry was rejected{}{}", when, why);
    case Miss::untrusted:
      return "its entry is not trusted" + why;
    case Miss::unreadable:
    case Miss::unreachable:
      return detail;
    case Miss::absent:
      break;
  }
  return "it has no entry";
}

Cause cause_of_absence(const std::optional<disk::Trace>& trace) {
  switch (trace ? trace->fate : disk::Fate::unknown) {
    case disk::Fate::stored:
      return {Miss::removed};
    case disk::Fate::evicted:
      return {Miss::evicted, {}, trace->time()};
    case disk::Fate::rejected:
      return {Miss::rejected, {}, trace->time()};
    case disk::Fate::unstored:
      return {Miss::unstored, {}, trace->time()};
    case disk::Fate::unknown:
      break;
  }
  return {};
}

Event Event::now(const Key& key, Cause cause) {
  Event event{.key = key.digest(),
              .cause = std::move(cause),
              .time = os::wall_now(),
              .run = disk::this_run()};
  const std::string& record = detail::Access::data(key).record;
  event.abridged = record.size() > kLongestRecord;
  event.record = event.abridged ? detail::Access::data(Key(key.name())).record : record;
  return event;
}

// A record costs some ten microseconds here, and several round trips over a network.
Journal::Journal(std::optional<disk::Layout> layout)
    : layout_(std::move(layout)),
      probes_(layout_ && layout_->mount().network ? disk::Pace(1s, 50) : disk::Pace(2ms, 500)) {}

void Journal::note_miss(const Key& key, Cause& cause, bool is_probe) {
  if (!layout_ || (is_probe && !probes_.take())) return;
  if (cause.miss == Miss::absent) cause = cause_of_absence(find_trace(*layout_, key.digest()));
  if (layout_->writable()) append(Event::now(key, cause));
}

void Journal::note_loss(const Key& key, Miss miss, std::string_view detail) {
  if (!layout_ || !layout_->writable()) return;
  note_fate(*layout_, key.digest(),
            miss == Miss::rejected ? disk::Fate::rejected : disk::Fate::unstored);
  Event event = Event::now(key, {miss, std::string(detail)});
  event.is_miss = false;
  append(event);
}

void Journal::append(const Event& event) const noexcept {
  os::attempt([&] {
    const std::string path = layout_->misses();
    const os::Fd file =
        layout_->creating(path, [&] { return os::open_or_create(path, layout_->file_mode()); });
    file.append(encode_event(event));
    const os::Status written = file.status();
    // Another writer may have been first to find it full.
    if (written.size > kJournalSize && os::status(path).value_or(os::Status{}).same_file(written)) {
      os::rename(path, layout_->old_misses());
    }
  });
}

std::vector<Event> read_journal(const disk::Layout& layout) {
  std::vector<Event> events;
  for (const std::string& path : {layout.old_misses(), layout.misses()}) {
    os::attempt([&] { parse_events(os::read_file(path, 4 * kJournalSize).value_or(""), events); });
  }
  return events;
}

}  // namespace hotstart::why
