#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "insight/why/catalog.hpp"
#include "insight/why/explanation.hpp"

namespace hotstart::why {

/// Explains misses from a cache's journal, its history and its remotes' indexes, in a time that
/// does not grow with the cache. It keeps what it has read, so make one for each report. It changes
/// nothing, and a tier that fails becomes a note in the explanation.
class Explainer {
 public:
  /// In lookup order. The journal is that of the first directory.
  explicit Explainer(const std::vector<std::shared_ptr<entry::Tier>>& tiers);

  /// The last miss of each of at most `count` keys, latest first. With `name`, only of those
  /// whose titles have it as a word, or as the end of a dotted one.
  [[nodiscard]] std::vector<JournalRow> latest_misses(std::size_t count,
                                                      std::string_view name = {}) const;

  /// The keys that the directory knows of and whose digests start with those digits, sorted.
  [[nodiscard]] std::vector<Digest> find_keys(std::string_view prefix) const;
  /// The key's last miss. Failing that, the one that its entry's compile must have followed, or
  /// the one that a lookup would meet now.
  [[nodiscard]] JournalRow reconstruct(const Digest& key) const;

  Explanation explain(const JournalRow& miss);
  /// For a lookup that has just missed, whose cause need not be more exact than `absent`.
  Explanation explain(const Key& key, Cause cause);
  /// For a key whose entry is in the tier named `place`: that, and the text of its last miss.
  std::string explain_presence(const Key& key, std::string_view place);

 private:
  /// Null if the journal has none.
  [[nodiscard]] const JournalRow* last_miss(const Digest& key) const;
  void add_from_journal(const JournalRow& miss, Explanation& explanation) const;
  [[nodiscard]] std::string record_of(const JournalRow& miss) const;

  std::optional<disk::Layout> directory_;
  std::vector<JournalRow> journal_;
  std::vector<std::unique_ptr<Catalog>> catalogs_;
};

}  // namespace hotstart::why
