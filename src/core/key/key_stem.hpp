#pragma once

#include <string>

#include "base/encoding/sha256.hpp"
#include "hotstart/key.hpp"

namespace hotstart::key {

/// Makes keys that differ in one field, without encoding and hashing all the others each time.
class Stem {
 public:
  /// `field` must sort after every field of `base`.
  Stem(Key base, std::string field);

  /// `base.with(field, value)`
  [[nodiscard]] Key with(const Value& value) const;

  /// A stand-in for that key, made without allocating. It has the right name and digest but not the
  /// record, so it is good only for finding an entry, and only while this lives.
  [[nodiscard]] Key outline(const Value& value) const;

 private:
  Key base_;
  std::string field_;
  std::string start_;  ///< Of each key's record: all but the value.
  Sha256 after_start_;
};

}  // namespace hotstart::key
