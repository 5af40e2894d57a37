#include "why/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "encoding/wire.hpp"

namespace hotstart::why {
namespace {

/// Two edits in a row are ordinary work. A field is suspect from its third value on.
constexpr std::size_t kRunsOfAChangingField = 3;
/// For each entry that is to be read, so many may turn out to be gone.
constexpr std::size_t kCandidatesPerRead = 4;

struct Relative {
  disk::Trace trace;
  std::string place;
  bool reused;
  std::vector<Difference> differences;

  /// The least is the nearest, and of equals the latest.
  [[nodiscard]] auto rank() const {
    std::size_t weight = 0;
    for (const Difference& difference : differences) weight += difference.weight;
    return std::pair(weight, -trace.time());
  }
};

class Search {
 public:
  Search(const Event& miss, const key::Record& wanted)
      : miss_(miss),
        wanted_(wanted),
        family_(key::family_of(wanted)),
        sketch_(key::sketch_of(wanted)),
        until_(miss.time.count() != 0 ? miss.time : os::Duration::max()) {}

  /// Returns whether the shelf once had the wanted key itself.
  bool look_in(Shelf& shelf) {
    bool had_it = false;
    const std::size_t limit = kCandidatesPerRead * shelf.reads();
    std::vector<Candidate> best;  // A heap, with the worst on top.
    for (const disk::Trace& trace : shelf.traces(family_)) {
      if (trace.family != family_ || trace.fate != disk::Fate::stored || trace.time() >= until_) {
        continue;
      }
      const Candidate candidate{key::distance(trace.sketch, sketch_), -trace.time(), &trace};
      if (candidate.distance == 0 && trace.key == miss_.key) {
        had_it = true;
      } else if (best.size() < limit || candidate < best.front()) {
        best.push_back(candidate);
        std::ranges::push_heap(best);
        if (best.size() <= limit) continue;
        std::ranges::pop_heap(best);
        best.pop_back();
      }
    }
    std::ranges::sort_heap(best);
    std::size_t reads = 0;
    for (auto next = best.begin(); next != best.end() && reads < shelf.reads(); ++next) {
      reads += add_relative(shelf, *next->trace) ? 1 : 0;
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
    const disk::Trace* trace;

    friend auto operator<=>(const Candidate&, const Candidate&) = default;
  };

  bool add_relative(Shelf& shelf, const disk::Trace& trace) {
    const auto is_known = [&](const Relative& other) { return other.trace.key == trace.key; };
    if (std::ranges::any_of(relatives_, is_known)) return true;
    const auto stored = shelf.read(trace);
    if (!stored) return false;
    try {
      const key::Record record = key::parse_record(stored->record);
      if (record.name != wanted_.name || key::subject_of(record) != key::subject_of(wanted_)) {
        return false;
      }
      auto differences = compare(record, wanted_);
      if (differences.empty()) return false;
      relatives_.push_back({trace, shelf.name(), stored->reused, std::move(differences)});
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

  const Event& miss_;
  const key::Record& wanted_;
  std::uint32_t family_;
  key::Sketch sketch_;
  os::Duration until_;
  std::vector<Relative> relatives_;
};

}  // namespace

void add_nearest(std::span<const std::unique_ptr<Shelf>> shelves, const Event& miss,
                 const key::Record& wanted, Explanation& explanation) {
  Search search(miss, wanted);
  for (const auto& shelf : shelves) {
    try {
      if (search.look_in(*shelf) && miss.cause.miss == Miss::absent && shelf->lost(miss.key)) {
        explanation.cause = {Miss::removed, shelf->name()};
        return;
      }
    } catch (const std::runtime_error& error) {
      if (miss.cause.miss == Miss::unreachable && miss.cause.detail.starts_with(shelf->name())) {
        continue;
      }
      explanation.notes.push_back(
          fmt::format("the entries in {} were not all compared: {}", shelf->name(), error.what()));
    }
  }
  search.finish(explanation);
}

}  // namespace hotstart::why
