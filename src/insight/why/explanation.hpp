#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "insight/why/difference.hpp"
#include "insight/why/journal.hpp"

namespace hotstart::why {

/// Why one lookup missed. Its members may hold any bytes; the text that it makes is printable.
struct Explanation {
  struct Nearest {
    Digest key{};
    /// The name of the tier.
    std::string place;
    os::Duration stored{};
    std::vector<Difference> differences;
  };

  Digest key{};
  /// Both are empty if only the digest is known.
  std::string name{};
  std::string title{};
  /// When it missed. Zero if the lookup was made only to be explained.
  os::Duration time{};
  Cause cause{};
  /// False for an entry with no miss on record, such as a fetched one. `time` is when it was
  /// stored.
  bool is_miss = true;
  /// Of the entries of its family that had been stored by then.
  std::optional<Nearest> nearest{};
  /// Those of the nearest's differences that have had a new value in each of `runs` processes.
  std::vector<std::string> changing_fields{};
  std::size_t runs = 0;
  /// Sentences on what else was noticed, or could not be looked at.
  std::vector<std::string> notes{};

  /// One word: `new` or `changed` for a key that is merely absent, else the name of its Miss.
  [[nodiscard]] std::string_view reason() const;
  /// A clause that follows "since", and then indented lines. It has no final newline.
  [[nodiscard]] std::string grounds() const;
  /// The key, when it missed, and the `grounds`.
  [[nodiscard]] std::string text() const;
};

}  // namespace hotstart::why
