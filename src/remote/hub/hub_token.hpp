#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <string>

#include "remote/module/http_client.hpp"

namespace hotstart::net {

/// The token that huggingface_hub would use. That of a browser login expires. It is refreshed and
/// saved as huggingface_hub does it, under the same lock, so neither ends the other's login.
class HubToken {
 public:
  HubToken(std::string endpoint, const remote::StoreOptions& options);

  /// Empty if there is none. If a refresh fails, it warns and gives the token that it has.
  std::string get(const HttpClient& client);

 private:
  struct Saved;

  [[nodiscard]] Saved read() const;
  std::string refresh(const HttpClient& client) const;

  std::string endpoint_;
  os::Duration timeout_;
  std::function<void(std::string_view)> warn_;
  std::string profile_;
  std::string from_environment_;
  /// Empty if it is not used.
  std::filesystem::path token_path_;
  std::filesystem::path logins_path_;
  std::atomic<os::Duration> next_refresh_{os::Duration::min()};
};

}  // namespace hotstart::net
