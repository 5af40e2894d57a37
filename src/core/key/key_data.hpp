#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "hotstart/key.hpp"

namespace hotstart {

struct detail::KeyData {
  /// The encoded key, whose SHA-256 is its digest. Entries embed it.
  std::string record;
  /// The Files among its values, as they were when it was made.
  std::vector<std::shared_ptr<const FileState>> files;
  /// See Key::about.
  std::string subject{};
};

namespace key {

/// `plain` with the `salt` setting, as a field whose empty name no other can have.
Key salted(const Key& plain, std::string_view salt);

/// The key under which one variant of `base` is stored, and that of the list of its variants. Each
/// has a field without a name that holds bytes, which no program's key has.
Key variant_key(const Key& base, std::string_view variant);
Key variant_list_key(const Digest& base);
constexpr std::string_view kVariantListName = "hotstart.variants";

}  // namespace key
}  // namespace hotstart
