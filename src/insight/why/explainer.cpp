#include "insight/why/explainer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/encoding/readable.hpp"
#include "base/encoding/wire.hpp"
#include "core/disk/disk_tier.hpp"
#include "core/disk/maintenance.hpp"
#include "core/key/access.hpp"
#include "core/key/key_data.hpp"
#include "core/key/title.hpp"
#include "insight/why/search.hpp"

namespace hotstart::why {

Explainer::Explainer(const std::vector<std::shared_ptr<entry::Tier>>& tiers) {
  for (const auto& tier : tiers) {
    if (auto catalog = Catalog::of(tier)) catalogs_.push_back(std::move(catalog));
    const auto* const disk = dynamic_cast<const disk::DiskTier*>(tier.get());
    if (disk != nullptr && !directory_) directory_ = disk->layout();
  }
  if (directory_) journal_ = read_journal(*directory_);
}

std::vector<JournalRow> Explainer::latest_misses(std::size_t count, std::string_view name) const {
  const std::string end = std::string(name) + ' ';
  const auto has_name = [&](const JournalRow& event) {
    const std::string title = ' ' + event.title() + ' ';
    // JAX calls the program of a function `jit_NAME`.
    return std::ranges::any_of(std::array{" ", ".", ".jit_"}, [&](const char* before) {
      return title.find(before + end) != std::string::npos;
    });
  };
  std::vector<JournalRow> misses;
  std::set<Digest> seen;
  for (auto event = journal_.rbegin(); event != journal_.rend() && misses.size() < count; ++event) {
    if (event->is_miss && seen.insert(event->key).second && (name.empty() || has_name(*event))) {
      misses.push_back(*event);
    }
  }
  return misses;
}

const JournalRow* Explainer::last_miss(const Digest& key) const {
  const auto found = std::find_if(journal_.rbegin(), journal_.rend(), [&](const JournalRow& event) {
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
  for (const JournalRow& event : journal_) consider(event.key);
  for (const Trace& trace : catalogs_.front()->traces(0)) {
    if (trace.fate != Fate::unknown) consider(trace.key);
  }
  std::ranges::for_each(disk::list_keys(*directory_, prefix), consider);
  return {keys.begin(), keys.end()};
}

JournalRow Explainer::reconstruct(const Digest& key) const {
  const auto trace = directory_ ? find_trace(*directory_, key) : std::nullopt;
  const auto stored = directory_ ? disk::describe(*directory_, key) : std::nullopt;
  const JournalRow* const missed =
      last_miss(stored && stored->damage.empty() ? stored->head.base() : key);
  JournalRow event{.key = key, .record = missed != nullptr ? missed->record : ""};
  if (stored && !stored->damage.empty()) {
    event.cause = {Miss::damaged, stored->damage};
  } else if (!stored && trace) {
    event.cause = cause_of_absence(trace);
  } else if (missed != nullptr) {
    event = *missed;
  } else if (stored) {
    event.record = stored->head.key_record;
    event.subject = stored->head.subject;
    event.time = trace ? trace->time() : os::Duration(stored->head.header.created_nanoseconds);
    event.run = trace ? trace->run : 0;
    event.is_miss = false;
  }
  return event;
}

std::string Explainer::record_of(const JournalRow& miss) const {
  const auto stored =
      miss.abridged && directory_ ? disk::describe(*directory_, miss.key) : std::nullopt;
  return stored && stored->damage.empty() ? std::string(stored->head.key_record) : miss.record;
}

void Explainer::add_from_journal(const JournalRow& miss, Explanation& explanation) const {
  Cause& cause = explanation.cause;
  if (cause.miss == Miss::bypassed) {
    const auto end = std::ranges::find_if(journal_, [&](const JournalRow& row) {
      return row.ends_a_bypass() && row.key == miss.key && row.run == miss.run &&
             row.time >= miss.time;
    });
    if (end != journal_.end()) {
      explanation.notes.push_back("its compile took " + readable_duration(end->took));
    }
    return;
  }
  std::set<std::uint16_t> runs;
  for (const JournalRow& earlier : journal_) {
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

Explanation Explainer::explain(const JournalRow& miss) {
  Explanation explanation{.key = miss.key, .time = miss.time, .cause = miss.cause};
  explanation.is_miss = miss.is_miss;
  add_from_journal(miss, explanation);
  try {
    const std::string bytes = record_of(miss);
    if (bytes.empty()) return explanation;
    const key::Record record = key::parse_record(bytes);
    explanation.name = record.name;
    explanation.title = key::title_of(record, miss.subject);
    // Any other miss is of an entry that exists or existed, and that others say nothing about.
    if (miss.cause.miss != Miss::absent && miss.cause.miss != Miss::unreachable) return explanation;
    if (miss.abridged && record.fields.empty()) {
      explanation.notes.emplace_back("its key was too large to be recorded");
    } else {
      add_nearest(catalogs_, miss, bytes, explanation);
    }
  } catch (const std::runtime_error& error) {
    explanation.notes.push_back(fmt::format("its key cannot be read: {}", error.what()));
  }
  return explanation;
}

Explanation Explainer::explain(const Key& key, Cause cause) {
  if (directory_) add_history(*directory_, key.digest(), cause);
  return explain({.key = key.digest(),
                  .record = detail::Access::data(key).record,
                  .subject = detail::Access::data(key).subject,
                  .cause = std::move(cause),
                  .run = this_run()});
}

std::string Explainer::explain_presence(const Key& key, std::string_view place) {
  std::string text = printable(fmt::format("{} has an entry in {}", key::label(key), place));
  if (const JournalRow* const missed = last_miss(key.digest()))
    text += '\n' + explain(*missed).text();
  return text;
}

}  // namespace hotstart::why
