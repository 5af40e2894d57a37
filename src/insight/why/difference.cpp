#include "insight/why/difference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "base/encoding/readable.hpp"
#include "core/key/title.hpp"
#include "core/settings/units.hpp"
#include "insight/why/similarity.hpp"

namespace hotstart::why {
namespace {

using key::Part;
using Words = std::vector<std::string>;
namespace tag = key::tag;

/// A value up to this long is shown whole, and of a longer one only what differs.
constexpr std::size_t kShortValue = 32;
constexpr std::size_t kLongestShown = 160;

/// A framework's own hash of things that other fields of the key spell out in part.
struct DerivedField {
  std::string_view name_prefix;
  std::string_view field;
  std::string_view covers;
};

constexpr auto kDerivedFields = std::to_array<DerivedField>({
    {"torch.", "inductor", "the graph's code, its inputs' strides or a global setting"},
    {"torch.", "settings", "Inductor's settings"},
    {"jax.", "program", "the function's code or its compile options"},
    {"", "jit.code", "the code, or a value that it reads"},
    {"triton.kernel", "source", "the code, its line numbers, or a value that it reads"},
    {"numba", "code", "the code, or a value that it reads"},
    {"numba", "types", "the classes of the arguments"},
});

std::string clipped(std::string text) {
  if (text.size() <= kLongestShown) return text;
  return std::string(first_bytes(text, kLongestShown)) + "...";
}

std::string joined(const Words& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : " ") + word;
  return clipped(std::move(text));
}

bool is_word(const Part& value) { return value.tag == tag::kText && !value.payload.empty(); }

Words words_of(std::string_view text) {
  const std::vector<std::string_view> words = settings::split_words(text);
  return {words.begin(), words.end()};
}

/// Those of `words` that `others` lacks, or has fewer times.
Words without(const Words& words, const Words& others) {
  std::multiset<std::string_view> left(others.begin(), others.end());
  Words rest;
  for (const std::string& word : words) {
    if (left.extract(word).empty()) rest.push_back(word);
  }
  return rest;
}

/// What turns one sequence into another, leaving aside their order.
struct Edit {
  Edit(const Words& stored, const Words& wanted)
      : dropped(without(stored, wanted)), added(without(wanted, stored)) {}

  [[nodiscard]] std::size_t size() const { return std::max(dropped.size(), added.size()); }
  [[nodiscard]] bool is_one_sided() const { return dropped.empty() != added.empty(); }

  [[nodiscard]] std::string in_words() const {
    if (added.empty()) return "lacks " + joined(dropped);
    if (dropped.empty()) return "adds " + joined(added);
    if (dropped.size() == added.size()) return joined(dropped) + " -> " + joined(added);
    return fmt::format("lacks {}; adds {}", joined(dropped), joined(added));
  }

  Words dropped;
  Words added;
};

class Comparison {
 public:
  /// The two sides of each name.
  using Pairs = std::map<std::string, std::array<std::optional<Part>, 2>>;

  void add_pairs(const std::string& prefix, const Pairs& pairs, std::size_t depth) {
    for (const auto& [name, sides] : pairs) {
      const auto& [stored, wanted] = sides;
      if (stored && wanted) {
        add_values(prefix + name, *stored, *wanted, depth);
        continue;
      }
      const Part& only = stored ? *stored : *wanted;
      const std::string value = key::is_opaque(only) ? "set" : clipped(key::shown(only));
      note(prefix + name, stored, wanted,
           stored ? ": " + value + " -> unset" : ": unset -> " + value);
    }
  }

  std::vector<Difference> finish() && { return std::move(found_); }

 private:
  void add_values(const std::string& field, const Part& stored, const Part& wanted,
                  std::size_t depth) {
    if (stored.encoding == wanted.encoding) return;
    if (depth > key::kMaxDepth) throw wire::Malformed("a value is nested too deeply");
    if (key::is_opaque(stored) || key::is_opaque(wanted)) {
      const bool files = stored.tag == tag::kFile && wanted.tag == tag::kFile;
      return note(field, stored, wanted, files ? ": the file's content changed" : " changed");
    }
    const std::size_t before = found_.size();
    if (stored.tag == wanted.tag) {
      if (stored.tag == tag::kText) add_texts(field, stored, wanted);
      if (stored.tag == tag::kList) add_lists(field, stored, wanted, depth + 1);
      if (stored.tag == tag::kMap) add_maps(field, stored, wanted, depth + 1);
      if (stored.tag == tag::kTyped) add_typed(field, stored, wanted, depth + 1);
    }
    if (found_.size() > before) return;
    note(field, stored, wanted,
         fmt::format(": {} -> {}", clipped(key::describe(stored.encoding)),
                     clipped(key::describe(wanted.encoding))));
  }

  void add_texts(const std::string& field, const Part& stored, const Part& wanted) {
    const Edit edit(words_of(stored.payload), words_of(wanted.payload));
    const bool is_short = std::max(stored.payload.size(), wanted.payload.size()) <= kShortValue;
    if (edit.size() == 0) {
      if (!is_short) note(field, stored, wanted, ": the same words, in another order or spacing");
    } else if (is_short && !edit.is_one_sided()) {
      note(field, stored, wanted, fmt::format(": {} -> {}", stored.payload, wanted.payload));
    } else {
      note(field, stored, wanted, ": " + edit.in_words());
    }
  }

  void add_lists(const std::string& field, const Part& stored, const Part& wanted,
                 std::size_t depth) {
    const std::vector<Part> before = stored.items();
    const std::vector<Part> after = wanted.items();
    // Flags count wherever they stand. Other items, such as a shape's, have a meaning by position.
    const auto is_flag = [](const Part& item) {
      return item.tag == tag::kConcealed || (item.tag == tag::kText && !key::is_opaque(item));
    };
    const bool flags = std::ranges::all_of(before, is_flag) && std::ranges::all_of(after, is_flag);
    if (!flags) {
      const auto is_short = [](const Part& list) { return key::shown(list).size() <= kShortValue; };
      const auto is_plain = [](const Part& item) { return !key::is_opaque(item); };
      if (is_short(stored) && is_short(wanted) && std::ranges::all_of(after, is_plain)) return;
      if (before.size() == after.size()) {
        for (std::size_t i = 0; i < before.size(); ++i) {
          add_values(fmt::format("{}[{}]", field, i), before[i], after[i], depth);
        }
        return;
      }
    }
    const auto words = [](const std::vector<Part>& items) {
      Words texts(items.size());
      std::ranges::transform(items, texts.begin(), key::shown);
      return texts;
    };
    const Edit edit(words(before), words(after));
    note(field, stored, wanted,
         ": " + (edit.size() == 0 ? "the same items, in another order" : edit.in_words()));
    found_.back().weight = std::max<std::size_t>(edit.size(), 1);
  }

  void add_maps(const std::string& field, const Part& stored, const Part& wanted,
                std::size_t depth) {
    Pairs pairs;
    for (const std::size_t side : {0, 1}) {
      const std::vector<Part> items = (side == 0 ? stored : wanted).items();
      for (std::size_t i = 0; i < items.size(); i += 2) {
        const std::string name = key::shown(items[i]);
        pairs[is_word(items[i]) ? "." + name : "[" + name + "]"].at(side) = items[i + 1];
      }
    }
    add_pairs(field, pairs, depth);
  }

  void add_typed(const std::string& field, const Part& stored, const Part& wanted,
                 std::size_t depth) {
    const std::vector<Part> before = stored.items();
    const std::vector<Part> after = wanted.items();
    if (before.size() == 2 && after.size() == 2 && before[0].encoding == after[0].encoding) {
      add_values(field, before[1], after[1], depth);
    }
  }

  void note(const std::string& field, const std::optional<Part>& stored,
            const std::optional<Part>& wanted, const std::string& change) {
    Difference& difference = found_.emplace_back(Difference{field, field + change});
    if (stored) difference.stored = key::describe(stored->encoding);
    if (wanted) difference.wanted = key::describe(wanted->encoding);
  }

  std::vector<Difference> found_;
};

const DerivedField* derivation_of(std::string_view key_name, const Difference& difference) {
  const auto* const found = std::ranges::find_if(kDerivedFields, [&](const DerivedField& derived) {
    return key_name.starts_with(derived.name_prefix) && difference.field == derived.field;
  });
  return found != kDerivedFields.end() ? found : nullptr;
}

}  // namespace

std::vector<Difference> compare(const key::Record& stored, const key::Record& wanted) {
  Comparison::Pairs pairs;
  for (const std::size_t side : {0, 1}) {
    const key::Record& record = side == 0 ? stored : wanted;
    if (record.fields.size() > key::kMaxFields + 1) throw wire::Malformed("it has too many fields");
    for (const auto& [name, encoding] : record.fields) {
      if (encoding.size() > 8 * key::kMaxRecordedValue)
        throw wire::Malformed("a value is too long");
      pairs[std::string(name.empty() ? "(salt)" : name)].at(side) = Part::first_of(encoding);
    }
  }
  Comparison comparison;
  comparison.add_pairs("", pairs, 0);
  std::vector<Difference> found = std::move(comparison).finish();

  const auto is_derived = [&](const Difference& difference) {
    return derivation_of(wanted.name, difference) != nullptr;
  };
  if (std::ranges::all_of(found, is_derived)) {
    for (Difference& difference : found) {
      difference.text = fmt::format("{} changed: {}", difference.field,
                                    derivation_of(wanted.name, difference)->covers);
    }
  } else {
    std::erase_if(found, is_derived);
  }
  return found;
}

}  // namespace hotstart::why
