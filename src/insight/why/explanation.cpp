#include "insight/why/explanation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/encoding/readable.hpp"
#include "base/encoding/wire.hpp"

namespace hotstart::why {
namespace {

constexpr std::size_t kDifferencesShown = 12;

std::string short_hex(const Digest& key) { return wire::hex(wire::bytes_of(key).substr(0, 6)); }

}  // namespace

std::string_view Explanation::reason() const {
  if (cause.miss != Miss::absent) return name_of(cause.miss);
  return nearest ? "changed" : "new";
}

std::string Explanation::grounds() const {
  std::vector<std::string> lines;
  if (cause.miss != Miss::absent) {
    lines.push_back(cause.in_words());
  } else if (!nearest) {
    lines.emplace_back("it is new, with no earlier entry to compare");
  }
  if (nearest) {
    lines.push_back(fmt::format("it differs from {}, stored {} in {}", short_hex(nearest->key),
                                readable_age(os::wall_now() - nearest->stored), nearest->place));
    const std::span all(nearest->differences);
    for (const Difference& difference : all.first(std::min(all.size(), kDifferencesShown))) {
      lines.push_back(difference.text);
    }
    if (all.size() > kDifferencesShown) {
      lines.push_back(fmt::format("and {} more fields", all.size() - kDifferencesShown));
    }
  }
  for (const std::string& field : changing_fields) {
    lines.push_back(fmt::format(
        "{} has had a new value in each of {} runs. If you did not change it, look for a time, an "
        "address or a temporary path in it",
        field, runs));
  }
  lines.insert(lines.end(), notes.begin(), notes.end());

  std::string text;
  for (const std::string& line : lines) text += (text.empty() ? "" : "\n  ") + printable(line);
  return text;
}

std::string Explanation::text() const {
  const std::string label =
      title.empty() ? short_hex(key) : fmt::format("{} ({})", printable(title), short_hex(key));
  if (!is_miss) {
    return fmt::format("{} was stored {}, with no miss on record; {}", label,
                       readable_age(os::wall_now() - time), grounds());
  }
  const std::string missed =
      time.count() == 0 ? "would miss" : "missed " + readable_age(os::wall_now() - time);
  return fmt::format("{} {}, since {}", label, missed, grounds());
}

}  // namespace hotstart::why
