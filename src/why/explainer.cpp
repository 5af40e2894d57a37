#include "why/explainer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "disk/disk_tier.hpp"
#include "disk/maintenance.hpp"
#include "encoding/readable.hpp"
#include "encoding/wire.hpp"
#include "key/access.hpp"
#include "key/key_data.hpp"
#include "why/search.hpp"

namespace hotstart::why {

Explainer::Explainer(const std::vector<std::shared_ptr<entry::Tier>>& tiers) {
  for (const auto& tier : tiers) {
    if (auto shelf = Shelf::of(tier)) shelves_.push_back(std::move(shelf));
    const auto* const disk = dynamic_cast<const disk::DiskTier*>(tier.get());
    if (disk != nullptr && !directory_) directory_ = disk->layout();
  }
  if (directory_) journal_ = read_journal(*directory_);
}

std::vector<Event> Explainer::latest_misses(std::size_t count) const {
  std::vector<Event> misses;
  std::set<Digest> seen;
  for (auto event = journal_.rbegin(); event != journal_.rend() && misses.size() < count; ++event) {
    if (event->is_miss && seen.insert(event->key).second) misses.push_back(*event);
  }
  return misses;
}

const Event* Explainer::last_miss(const Digest& key) const {
  const auto found = std::find_if(journal_.rbegin(), journal_.rend(), [&](const Event& event) {
    return event.is_miss && event.key == key;
  });
  return found != journal_.rend() ? &*found : nullptr;
}

std::vector<Digest> Explainer::find_keys(std::string_view prefix) const {
  if (!directory_) return {};
  std::set<Digest> keys;
  // The digests with that start are a range.
  const auto padded = [&](char digit) {
    const std::string rest((2 * sizeof(Digest)) - prefix.size(), digit);
    return wire::from_hex<Digest>(std::string(prefix) + rest).value();
  };
  const auto consider = [&, least = padded('0'), most = padded('f')](const Digest& key) {
    if (key[0] >= least[0] && key[0] <= most[0] && key >= least && key <= most) keys.insert(key);
  };
  for (const Event& event : journal_) consider(event.key);
  for (const disk::Trace& trace : shelves_.front()->traces(0)) {
    if (trace.fate != disk::Fate::unknown) consider(trace.key);
  }
  std::ranges::for_each(disk::list_keys(*directory_, prefix), consider);
  return {keys.begin(), keys.end()};
}

Event Explainer::reconstruct(const Digest& key) const {
  const Event* const missed = last_miss(key);
  const auto trace = directory_ ? find_trace(*directory_, key) : std::nullopt;
  const auto stored = directory_ ? disk::describe(*directory_, key) : std::nullopt;
  Event event{.key = key, .record = missed != nullptr ? missed->record : ""};
  if (stored && !stored->damage.empty()) {
    event.cause = {Miss::damaged, stored->damage};
  } else if (!stored && trace) {
    event.cause = cause_of_absence(trace);
  } else if (missed != nullptr) {
    event = *missed;
  } else if (stored) {
    event.record = stored->head.key_record;
    event.time = trace ? trace->time() : os::Duration(stored->head.header.created_nanoseconds);
    event.run = trace ? trace->run : 0;
    event.is_miss = false;
  }
  return event;
}

std::string Explainer::record_of(const Event& miss) const {
  const auto stored =
      miss.abridged && directory_ ? disk::describe(*directory_, miss.key) : std::nullopt;
  return stored && stored->damage.empty() ? std::string(stored->head.key_record) : miss.record;
}

void Explainer::add_from_journal(const Event& miss, Explanation& explanation) const {
  Cause& cause = explanation.cause;
  std::set<std::uint16_t> runs;
  for (const Event& earlier : journal_) {
    if (earlier.key != miss.key || (miss.time.count() != 0 && earlier.time > miss.time)) continue;
    if (earlier.is_miss && earlier.run != miss.run) runs.insert(earlier.run);
    if (!earlier.is_miss && earlier.cause.miss == cause.miss) cause.detail = earlier.cause.detail;
  }
  if (cause.miss == Miss::absent && !runs.empty()) {
    explanation.notes.push_back(fmt::format("it also missed in {} earlier {}, which stored nothing",
                                            runs.size(),
                                            runs.size() == 1 ? "process" : "processes"));
  }
}

Explanation Explainer::explain(const Event& miss) {
  Explanation explanation{.key = miss.key, .time = miss.time, .cause = miss.cause};
  explanation.is_miss = miss.is_miss;
  add_from_journal(miss, explanation);
  try {
    const std::string bytes = record_of(miss);
    if (bytes.empty()) return explanation;
    const key::Record record = key::parse_record(bytes);
    explanation.name = record.name;
    explanation.title = title_of(record);
    // Any other miss is of an entry that exists or existed, and that others say nothing about.
    if (miss.cause.miss != Miss::absent && miss.cause.miss != Miss::unreachable) return explanation;
    if (miss.abridged && record.fields.empty()) {
      explanation.notes.emplace_back("its key was too large to be recorded");
    } else {
      add_nearest(shelves_, miss, record, explanation);
    }
  } catch (const std::runtime_error& error) {
    explanation.notes.push_back(fmt::format("its key cannot be read: {}", error.what()));
  }
  return explanation;
}

Explanation Explainer::explain(const Key& key, Cause cause) {
  if (cause.miss == Miss::absent && directory_) {
    cause = cause_of_absence(find_trace(*directory_, key.digest()));
  }
  return explain({.key = key.digest(),
                  .record = detail::Access::data(key).record,
                  .cause = std::move(cause),
                  .run = disk::this_run()});
}

std::string Explainer::explain_presence(const Key& key, std::string_view place) {
  std::string text = printable(fmt::format("{} has an entry in {}", key::label(key), place));
  if (const Event* const missed = last_miss(key.digest())) text += '\n' + explain(*missed).text();
  return text;
}

}  // namespace hotstart::why
