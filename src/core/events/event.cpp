#include "core/events/event.hpp"

#include <fmt/core.h>

#include "base/encoding/readable.hpp"

namespace hotstart::events {

std::string Cause::in_words() const {
  const std::string when = since.count() > 0 ? " " + readable_age(os::wall_now() - since) : "";
  const std::string why = detail.empty() ? "" : ": " + detail;
  switch (miss) {
    case Miss::evicted:
      return fmt::format("its entry was evicted{} to meet max_size or max_entries", when);
    case Miss::removed:
      return detail.empty() ? "its entry was removed" : "its entry is no longer in " + detail;
    case Miss::unstored:
      return fmt::format("it was compiled{}, but not stored{}", when, why);
    case Miss::damaged:
      return "its entry is damaged" + why;
    case Miss::stale:
      return "an input differs" + why;
    case Miss::rejected:
      return fmt::format("its entry was rejected{}{}", when, why);
    case Miss::untrusted:
      return "its entry is not trusted" + why;
    case Miss::bypassed:
      return "it cannot be cached" + why;
    case Miss::unreadable:
    case Miss::unreachable:
      return detail;
    case Miss::absent:
      break;
  }
  return "it has no entry";
}

}  // namespace hotstart::events
