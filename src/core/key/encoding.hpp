#pragma once

// How values and keys are encoded. docs/reference/format.md has the grammar, which can never
// change: digests are the names of stored entries.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "hotstart/value.hpp"

namespace hotstart::key {

namespace tag {
constexpr char kNone = 'n';
constexpr char kBool = 'b';
constexpr char kInteger = 'i';
constexpr char kFloat = 'f';
constexpr char kText = 's';
constexpr char kBytes = 'y';
constexpr char kList = 'l';
constexpr char kMap = 'm';
constexpr char kTyped = 't';
constexpr char kFile = 'F';
constexpr char kLong = 'L';
/// Never in a key that a digest is taken of. See key/concealment.hpp.
constexpr char kConcealed = 'H';
}  // namespace tag

constexpr std::string_view kRecordMagic = "hotstart key 1\n";
/// A field whose encoding is longer stands in the record as a digest.
constexpr std::size_t kMaxRecordedValue = 1024;

constexpr std::size_t kMaxNameSize = 1024;
constexpr std::size_t kMaxSubjectSize = 200;
constexpr std::size_t kMaxFields = 4096;
constexpr std::size_t kMaxValueSize = std::size_t{1} << 30;
constexpr std::size_t kMaxDepth = 64;
/// The values in one field, at all depths. One that is there twice counts twice.
constexpr std::size_t kMaxValues = std::size_t{1} << 22;

/// Throws UsageError if a field of that many values and bytes is beyond the limits.
void check_extent(std::size_t values, std::size_t size);
/// How many values an encoding has, itself included.
std::size_t count_values(std::string_view encoding);

/// An integer of any size. `magnitude` is big-endian.
Value big_integer(bool negative, std::string_view magnitude);

/// A key as an entry records it. Its views point into the record.
struct Record {
  struct Field {
    /// Empty for the `salt` setting.
    std::string_view name;
    std::string_view encoding;
  };

  std::string_view name;
  std::vector<Field> fields;
  /// Empty for a program's own key. See `variant_key`.
  std::string_view variant{};
};

/// Throws wire::Malformed.
Record parse_record(std::string_view bytes);

/// An encoded value for people to read, such as `["-O3", 4]`. Text keeps its bytes, so escape the
/// result for wherever it is shown. Throws wire::Malformed.
std::string describe(std::string_view encoding);

}  // namespace hotstart::key
