#include "insight/why/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "base/encoding/wire.hpp"
#include "core/key/concealment.hpp"
#include "core/key/title.hpp"

namespace hotstart::why {
namespace {

/// Two edits in a row are ordinary work. A field is suspect from its third value on.
constexpr std::size_t kRunsOfAChangingField = 3;
/// For each entry that is to be read, so many may turn out to be gone.
constexpr std::size_t kCandidatesPerRead = 4;

struct Relative {
  Trace trace;
  std::string place;
  bool reused;
  /// Not so for an entry from another machine, which has no subject.
  bool has_the_subject;
  std::vector<Difference> differences;

  /// The least is the nearest, and of equals the latest.
  [[nodiscard]] auto rank() const {
    std::size_t weight = 0;
    for (const Difference& difference : differences) weight += difference.weight;
    return std::tuple(!has_the_subject, weight, -trace.time());
  }
};

class Search {
 public:
  Search(const JournalRow& miss, const key::Record& wanted, const Similarity& similarity)
      : miss_(miss),
        wanted_(wanted),
        family_(similarity.family),
        sketch_(similarity.sketch),
        until_(miss.time.count() != 0 ? miss.time : os::Duration::max()) {}

  /// Returns whether the catalog once had the wanted key itself.
  bool look_in(Catalog& catalog) {
    bool had_it = false;
    std::vector<Candidate> all;
    for (const Trace& trace : catalog.traces(family_)) {
      if (trace.family != family_ || trace.fate != Fate::stored || trace.time() >= until_) {
        continue;
      }
      const Candidate candidate{distance(trace.sketch, sketch_), -trace.time(), &trace};
      if (candidate.distance == 0 && trace.key == miss_.key) {
        had_it = true;
      } else {
        all.push_back(candidate);
      }
    }
    std::vector<Candidate> best(std::min(all.size(), kCandidatesPerRead * catalog.reads()));
    std::ranges::partial_sort_copy(all, best);
    std::size_t reads = 0;
    for (auto next = best.begin(); next != best.end() && reads < catalog.reads(); ++next) {
      reads += add_relative(catalog, *next->trace) ? 1 : 0;
    }
    return had_it;
  }

  void finish(Explanation& explanation) const {
    if (relatives_.empty()) return;
    const Relative& nearest = *std::ranges::min_element(relatives_, {}, &Relative::rank);
    explanation.nearest = {nearest.trace.key, nearest.place, nearest.trace.time(),
                           nearest.differences};
    for (std::size_t i = 0; i < nearest.differences.size(); ++i) {
      const std::size_t runs = runs_with_a_new_value(nearest, i);
      if (runs < kRunsOfAChangingField) continue;
      explanation.changing_fields.push_back(nearest.differences[i].field);
      explanation.runs = explanation.runs == 0 ? runs : std::min(explanation.runs, runs);
    }
  }

 private:
  struct Candidate {
    int distance;
    os::Duration age;
    const Trace* trace;

    friend auto operator<=>(const Candidate&, const Candidate&) = default;
  };

  bool add_relative(Catalog& catalog, const Trace& trace) {
    const auto is_known = [&](const Relative& other) { return other.trace.key == trace.key; };
    if (std::ranges::any_of(relatives_, is_known)) return true;
    const auto stored = catalog.read(trace);
    if (!stored) return false;
    const bool has_the_subject = stored->subject == miss_.subject;
    if (!has_the_subject && !stored->subject.empty()) return false;
    try {
      const std::string bytes = key::revealed(stored->record, wanted_);
      const key::Record record = key::parse_record(bytes);
      if (record.name != wanted_.name || key::function_of(record) != key::function_of(wanted_)) {
        return false;
      }
      auto differences = compare(record, wanted_);
      if (differences.empty()) return false;
      relatives_.push_back(
          {trace, catalog.name(), stored->reused, has_the_subject, std::move(differences)});
      return true;
    } catch (const wire::Malformed&) {
      return false;
    }
  }

  /// Counts the wanted key and the entries that differ from it just where the nearest does. Zero if
  /// a value came twice or an entry was used again, as happens with a program's many shapes.
  [[nodiscard]] std::size_t runs_with_a_new_value(const Relative& nearest,
                                                  std::size_t difference) const {
    std::set<std::uint16_t> runs{miss_.run};
    std::set<std::optional<std::string>> values;
    for (const Relative& other : relatives_) {
      if (!std::ranges::equal(other.differences, nearest.differences, {}, &Difference::field,
                              &Difference::field)) {
        continue;
      }
      if (other.reused || !values.insert(other.differences[difference].stored).second) return 0;
      runs.insert(other.trace.run);
    }
    return runs.size();
  }

  const JournalRow& miss_;
  const key::Record& wanted_;
  std::uint32_t family_;
  Sketch sketch_;
  os::Duration until_;
  std::vector<Relative> relatives_;
};

}  // namespace

void add_nearest(std::span<const std::unique_ptr<Catalog>> catalogs, const JournalRow& miss,
                 std::string_view record, Explanation& explanation) {
  const key::Record wanted = key::parse_record(record);
  Search search(miss, wanted, similarity_of(record));
  for (const auto& catalog : catalogs) {
    try {
      if (search.look_in(*catalog) && miss.cause.miss == Miss::absent && catalog->lost(miss.key)) {
        explanation.cause = {Miss::removed, catalog->name()};
        return;
      }
    } catch (const std::runtime_error& error) {
      if (miss.cause.miss == Miss::unreachable && miss.cause.detail.starts_with(catalog->name())) {
        continue;
      }
      explanation.notes.push_back(fmt::format("the entries in {} were not all compared: {}",
                                              catalog->name(), error.what()));
    }
  }
  search.finish(explanation);
}

}  // namespace hotstart::why
