#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/settings/url.hpp"
#include "hotstart/key.hpp"
#include "remote/redis/client.hpp"

namespace hotstart::net::redis {

struct Name {
  std::string text;
  Slot slot = 0;
};

/// `<prefix>:v1:{<digest>}`, and a suffix for all but a parcel. So a key's names share a slot.
class Names {
 public:
  explicit Names(const settings::Url& url);

  [[nodiscard]] Name of(const Digest& key, std::string_view suffix = {}) const;
  /// The keys that have such a name on the server, in order. Throws Fault.
  [[nodiscard]] std::vector<Digest> list(Client& client, std::string_view suffix = {}) const;

 private:
  std::string start_;
};

}  // namespace hotstart::net::redis
