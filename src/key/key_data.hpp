#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "hotstart/key.hpp"
#include "key/adapter.hpp"

namespace hotstart {

struct detail::KeyData {
  /// The encoded key, whose SHA-256 is its digest. Entries embed it.
  std::string record;
  /// The Files among its values, as they were when it was made.
  std::vector<std::shared_ptr<const FileState>> files;
  key::Adapter adapter = key::Adapter::other;
};

namespace key {

/// `plain` with the `salt` setting, as a field whose empty name no other can have.
Key salted(const Key& plain, std::string_view salt);

/// As its record says, without reading that again.
Adapter adapter_of(const Key& key) noexcept;

/// The name and the first digits of the digest, for messages.
std::string label(const Key& key);

}  // namespace key
}  // namespace hotstart
