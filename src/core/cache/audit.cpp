#include "core/cache/audit.hpp"

#include <fmt/core.h>

#include <optional>
#include <set>

namespace hotstart::detail {

std::string Audit::difference(const entry::Blob& fresh, const Files::Comparison& same) const {
  std::set<std::string_view> names;
  for (const entry::Blob* const blob : {stored_.get(), &fresh}) {
    for (const entry::Member& member : blob->head().members) names.insert(member.name);
  }
  for (const std::string_view name : names) {
    const auto content_in = [&](const entry::Blob& blob) {
      const entry::Member* const member = blob.find(name);
      return member != nullptr ? std::optional(blob.content(*member)) : std::nullopt;
    };
    const auto before = content_in(*stored_);
    const auto now = content_in(fresh);
    if (before == now || (same && same(name, before.value_or(""), now.value_or("")))) continue;
    const std::string_view which = before ? "another" : "an extra";
    return fmt::format("an audit's compile gave {} '{:.200}'", now ? which : "no", name);
  }
  return {};
}

}  // namespace hotstart::detail
