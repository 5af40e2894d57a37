#include "insight/why/journal.hpp"

#include <fmt/core.h>

#include <limits>
#include <utility>

#include "base/encoding/readable.hpp"
#include "base/encoding/wire.hpp"
#include "core/key/access.hpp"
#include "core/key/key_data.hpp"
#include "core/key/title.hpp"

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

std::string encode_event(const JournalRow& event) {
  std::string body(wire::bytes_of(event.key));
  wire::put_number(body, (event.is_miss ? kIsMiss : 0) | (event.abridged ? kIsAbridged : 0));
  wire::put_number(body, static_cast<std::uint64_t>(event.cause.miss));
  wire::put_number(body, event.run);
  wire::put_number(body, event.time.count());
  wire::put_number(body, event.cause.since.count());
  wire::put_string(body, first_bytes(event.cause.detail, kLongestDetail));
  wire::put_string(body, event.record);
  wire::put_string(body, event.subject);
  wire::put_number(body, event.took.count());
  std::string bytes = std::string(kEventMagic).append(wire::bytes_of(checksum(body)));
  wire::put_string(bytes, body);
  return bytes;
}

JournalRow take_event(wire::Reader& journal) {
  const auto check = journal.plain<Checksum>();
  wire::Reader body(journal.string());
  if (body.rest().size() > 2 * kLongestRecord || checksum(body.rest()) != check) {
    throw wire::Malformed("its checksum is wrong");
  }
  const auto time = [&] {
    return os::Duration(body.number() & std::numeric_limits<std::int64_t>::max());
  };
  JournalRow event{.key = body.plain<Digest>()};
  const std::uint64_t flags = body.number();
  event.is_miss = (flags & kIsMiss) != 0;
  event.abridged = (flags & kIsAbridged) != 0;
  const std::uint64_t miss = body.number();
  if (miss >= events::kMissNames.size()) throw wire::Malformed("it is of a later version");
  event.cause.miss = static_cast<Miss>(miss);
  event.run = static_cast<std::uint16_t>(body.number());
  event.time = time();
  event.cause.since = time();
  event.cause.detail = body.string();
  event.record = body.string();
  if (!body.done()) event.subject = body.string();
  if (!body.done()) event.took = time();
  return event;
}

void parse_events(std::string_view bytes, std::vector<JournalRow>& events) {
  for (std::size_t at = 0; (at = bytes.find(kEventMagic)) != std::string_view::npos;) {
    bytes.remove_prefix(at + kEventMagic.size());
    wire::Reader reader(bytes);
    if (os::attempt([&] { events.push_back(take_event(reader)); })) bytes = reader.rest();
  }
}

}  // namespace

Cause cause_of_absence(const std::optional<Trace>& trace) {
  switch (trace ? trace->fate : Fate::unknown) {
    case Fate::stored:
      return {Miss::removed};
    case Fate::evicted:
      return {Miss::evicted, {}, trace->time()};
    case Fate::rejected:
      return {Miss::rejected, {}, trace->time()};
    case Fate::unstored:
      return {Miss::unstored, {}, trace->time()};
    case Fate::unknown:
      break;
  }
  return {};
}

void add_history(const disk::Layout& layout, const Digest& key, Cause& cause) {
  if (cause.miss != Miss::absent) return;
  const std::optional<Trace> trace = find_absence(layout, key, cause.lost);
  if (!trace) return;
  cause = cause_of_absence(trace);
  cause.is_from_history = true;
}

JournalRow JournalRow::now(const Key& key, Cause cause) {
  JournalRow event{
      .key = key.digest(), .cause = std::move(cause), .time = os::wall_now(), .run = this_run()};
  const std::string& record = detail::Access::data(key).record;
  event.subject = detail::Access::data(key).subject;
  event.abridged = record.size() > kLongestRecord;
  event.record = event.abridged ? detail::Access::data(Key(key.name())).record : record;
  return event;
}

std::string JournalRow::title() const {
  std::string text;
  os::attempt([&] { text = key::title_of(key::parse_record(record), subject); });
  return text;
}

// A record costs some ten microseconds here, and several round trips over a network.
Journal::Journal(disk::Layout layout)
    : layout_(std::move(layout)),
      probes_(layout_.mount().network ? sinks::RateLimit(1s, 50) : sinks::RateLimit(2ms, 500)) {}

void Journal::take(const events::Event& event) {
  using enum events::Event::Kind;
  if (event.kind == miss || (event.kind == probe && probes_.take())) {
    add_history(layout_, event.key->digest(), *event.cause);
    if (layout_.writable()) append(JournalRow::now(*event.key, *event.cause));
  } else if (event.kind == rejected || event.kind == unstored) {
    note_loss(*event.key, event.kind == rejected ? Miss::rejected : Miss::unstored, event.text);
  } else if (event.kind == audited && !event.text.empty() && layout_.writable()) {
    note_loss(*event.key, Miss::rejected, event.text);
    append(JournalRow::now(*event.key, {Miss::rejected, std::string(event.text)}));
  } else if (event.kind == bypassed && layout_.writable()) {
    JournalRow end = JournalRow::now(*event.key, {Miss::bypassed, std::string(event.text)});
    end.is_miss = false;
    end.took = event.duration;
    append(end);
  } else if (event.kind == stored && event.tier == entry::TierKind::disk) {
    note_stored(layout_, event.entry->head());
  } else if (event.kind == evicted) {
    note_fate(layout_, *event.digest, Fate::evicted);
  }
}

void Journal::note_loss(const Key& key, Miss miss, std::string_view detail) {
  if (!layout_.writable()) return;
  note_fate(layout_, key.digest(), miss == Miss::rejected ? Fate::rejected : Fate::unstored);
  JournalRow event = JournalRow::now(key, {miss, std::string(detail)});
  event.is_miss = false;
  append(event);
}

void Journal::append(const JournalRow& event) const noexcept {
  os::attempt([&] {
    const std::string path = misses_path(layout_);
    const os::Fd file =
        layout_.creating(path, [&] { return os::open_or_create(path, layout_.file_mode()); });
    file.append(encode_event(event));
    const os::Status written = file.status();
    // Another writer may have been first to find it full.
    if (written.size > kJournalSize && os::status(path).value_or(os::Status{}).same_file(written)) {
      os::rename(path, old_misses_path(layout_));
    }
  });
}

void forget_misses(const disk::Layout& layout) {
  for (const auto path : {history_path, misses_path, old_misses_path}) os::unlink(path(layout));
}

std::vector<JournalRow> read_journal(const disk::Layout& layout) {
  std::vector<JournalRow> events;
  for (const std::string& path : {old_misses_path(layout), misses_path(layout)}) {
    os::attempt([&] { parse_events(os::read_file(path, 4 * kJournalSize).value_or(""), events); });
  }
  return events;
}

}  // namespace hotstart::why
