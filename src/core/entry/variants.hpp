#pragma once

// An entry that has conditions is a variant, and is stored under a key of its own. So a release
// that cannot check them never finds it. A set lists a key's variants with their conditions, so
// that a lookup reads only the one that holds:
//
//   rows    = number(count) string(condition)* variant*            the latest first
//   variant = digest number(created) string(number(index of a condition)*)
//
// A key without conditions needs no list. Drawback: a miss asks each tier twice.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/entry/conditions.hpp"
#include "core/entry/shared_set.hpp"

namespace hotstart::entry {

constexpr std::size_t kMaxVariants = 64;

/// A key's variants. It borrows the rows that it was parsed from.
class Variants {
 public:
  struct Row {
    Digest key{};
    std::uint64_t created = 0;
    std::string_view indexes;
  };

  /// Throws wire::Malformed.
  explicit Variants(std::string_view rows);

  /// The set that has just this variant. Throws wire::Malformed.
  static Set set_of(const Head& variant);
  static std::optional<std::string> merge(std::string_view stored, std::string_view added);

  [[nodiscard]] const std::vector<Row>& rows() const noexcept { return rows_; }

  /// Why the row's first condition that fails does so. A condition that holds is judged only once,
  /// however many rows have it. Throws wire::Malformed.
  std::optional<std::string> failure_of(const Row& row, const Circumstances& now);

 private:
  /// Throws wire::Malformed.
  [[nodiscard]] std::size_t take_index(wire::Reader& indexes) const;
  /// Notes which of the row's files hold, as far as that can be done faster than one by one.
  void judge_files(const Row& row, const Circumstances& now);

  std::vector<std::string_view> conditions_;
  std::vector<bool> holds_;
  std::vector<Row> rows_;
};

/// The keys that the tier lists as variants of `key`. None if it fails.
std::vector<Digest> variants_in(Tier& tier, const Digest& key);

/// Stores an entry, and lists a variant among its key's. See Set::add_to for `patience`.
void store_in(Tier& tier, const BlobPtr& blob, os::Duration patience);
/// The second step alone, for an entry that the tier has.
void list_in(Tier& tier, const BlobPtr& blob, os::Duration patience);

}  // namespace hotstart::entry
