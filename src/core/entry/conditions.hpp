#pragma once

// What a compile turned out to depend on.
//
//   conditions = string(condition)*
//   condition  = number(kind) number(root) string(name) string(digest) string(text)

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/entry/format.hpp"
#include "core/entry/observed.hpp"
#include "core/key/digest_table.hpp"
#include "hotstart/files.hpp"

namespace hotstart::entry {

using Roots = std::span<const std::filesystem::path>;

constexpr std::size_t kMaxConditions = 1'000'000;

struct Condition {
  using Kind = detail::ConditionKind;

  /// May be one of a later release, which never holds.
  Kind kind{};
  /// 0 if `name` stands alone, else one more than the index of the root that it is below.
  std::uint64_t root = 0;
  /// A path, or the name of a variable, a value or a check.
  std::string_view name{};
  /// A SHA-256. Empty for an absence, and for a variable that is unset.
  std::string_view digest{};
  /// The start of what `digest` stands for, for people on this machine. It decides nothing.
  std::string_view text{};

  /// Throws wire::Malformed.
  static Condition parse(std::string_view bytes);
  [[nodiscard]] std::string encode() const;
};

/// Throws wire::Malformed.
std::vector<Condition> conditions_of(const Head& head);
/// For Head::conditions, without their `text`.
std::string without_texts(std::span<const Condition> conditions);

/// What `status_of` says of an absent path.
constexpr std::string_view kNothing = "nothing";

/// What a status condition compares, in words.
std::string status_of(const std::string& path);
/// What a listing condition compares.
std::string listing_of(std::vector<std::string> names);

/// How things stood when a compile began.
struct Start {
  /// By the wall clock.
  os::Duration time{};
  std::filesystem::path working_directory;
  std::map<std::string, std::string, std::less<>> variables;

  static Start now();
};

struct Recorded {
  /// For Head::conditions.
  std::string conditions;
  /// Tells these conditions from others.
  Digest variant{};
  /// Why the result may not match what was recorded, and so must not be stored; empty if it does.
  std::string obstacle;
};

/// Digests what a compile depended on. It may have read that at any time since `start`, which may
/// be null. So whatever has changed since is an obstacle, as is such a File of its key.
Recorded record_conditions(const Key& key, const Files& files, Roots roots, const Start* start,
                           key::DigestTable* digests);

/// What a lookup judges conditions by, at one moment.
struct Circumstances {
  Roots roots;
  const std::map<std::string, std::string, std::less<>>& values;
  /// The check itself needs the entry, and so comes later.
  bool has_check = false;
  key::DigestTable* digests = nullptr;
  /// Opened for the first condition that needs one.
  mutable Facts facts{};

  /// Why `condition` does not hold, or nothing if it does.
  [[nodiscard]] std::optional<std::string> failure_of(const Condition& condition) const;
  /// Whether a condition of the kind `file` is known to hold without reading the file. If it may
  /// hold, but takes reading, `unread` gets the file's size.
  [[nodiscard]] bool is_known_to_hold(const Condition& condition,
                                      std::optional<std::uint64_t>& unread) const;
};

}  // namespace hotstart::entry
