#include "key/adapter.hpp"

#include <algorithm>

#include "encoding/wire.hpp"
#include "key/encoding.hpp"

namespace hotstart::key {

Adapter adapter_of(std::string_view bytes) noexcept {
  const std::size_t start = bytes.find(kRecordMagic);
  if (start == std::string_view::npos) return Adapter::other;
  try {
    wire::Reader record(bytes.substr(start + kRecordMagic.size()));
    const std::string_view name = record.string();
    // The keys of jit_cache have the names of the user's functions.
    if (record.rest().find("\x08jit.code") != std::string_view::npos) return Adapter::jit_cache;
    const auto* const found =
        std::ranges::find(kAdapterNames, name.substr(0, name.find_first_of(".-")));
    if (found != kAdapterNames.end()) return static_cast<Adapter>(found - kAdapterNames.begin());
  } catch (const wire::Malformed&) {
    // It has no name.
  }
  return Adapter::other;
}

}  // namespace hotstart::key
