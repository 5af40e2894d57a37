#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/entry/tier.hpp"
#include "hotstart/key.hpp"

namespace hotstart::transfer {

/// The keys that the runs of one kind of job have used: the latest run's first, in the order in
/// which it used them. It is stored as an ordinary entry, which docs/reference/format.md specifies.
class Label {
 public:
  static constexpr std::string_view kKeyName = "hotstart.label";
  /// 2.5 MiB of rows.
  static constexpr std::size_t kMostKeys = 1 << 16;
  /// A key that the latest run is this far ahead of is forgotten, so that a job whose code changes
  /// does not fetch its old kernels for ever. A weekly job keeps its keys.
  static constexpr std::chrono::seconds kMemory = std::chrono::days(14);
  /// A key's time is renewed only once it is this old, so that most runs write nothing.
  static constexpr std::chrono::seconds kPrecision = std::chrono::days(1);

  /// An empty one. Throws UsageError for a name that no key can hold.
  Label(std::string_view name, std::string_view salt);
  /// Throws wire::Malformed.
  explicit Label(entry::BlobPtr blob);

  [[nodiscard]] const Digest& digest() const noexcept { return key_.digest(); }
  [[nodiscard]] bool empty() const noexcept { return rows_.empty(); }
  /// As they are stored, so with their salt.
  [[nodiscard]] std::vector<Digest> keys() const;
  [[nodiscard]] entry::BlobPtr blob() const;

  /// This label as one run would have it that used `keys` just now. They may repeat.
  [[nodiscard]] Label with_only(std::span<const Digest> keys) const;
  /// The copy in `tier`, which is empty if there is none or it is refused. Throws the tier's
  /// faults.
  [[nodiscard]] Label copy_in(entry::Tier& tier) const;

  static bool has_rows(const entry::Head& head) noexcept;
  /// An entry::Merge.
  static std::optional<std::string> merge(std::string_view stored, std::string_view added);

  /// Takes in the keys of `other`. False, and no change, if that would be no news.
  bool absorb(const Label& other);

 private:
  struct Row {
    Digest key;
    /// Seconds since 1970.
    std::int64_t used;
  };

  explicit Label(Key key, std::vector<Row> rows);
  /// Throws wire::Malformed.
  static std::vector<Row> parse(std::string_view bytes);
  /// Sorts, and drops repeats and what is too old or too many.
  static void tidy(std::vector<Row>& rows);

  Key key_;
  std::vector<Row> rows_;
  /// What it was read from, until it changes.
  entry::BlobPtr stored_;
};

}  // namespace hotstart::transfer
