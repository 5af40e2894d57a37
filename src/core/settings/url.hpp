#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotstart::settings {

/// One word of the `remote` setting, checked and percent-decoded.
struct Url {
  enum class Kind : std::uint8_t { directory, pack, redis, s3, http, hub, gcs, oci };

  Kind kind = Kind::directory;
  /// The URL with its secrets masked. Messages show nothing else of it.
  std::string name;
  /// For `rediss` and `https`.
  bool tls = false;
  std::string user;
  std::string password;
  /// An IPv6 address keeps its brackets. It may be a bucket, or for the Hub the first part of the
  /// repository's name.
  std::string host;
  /// 0 if the URL gives none.
  std::uint16_t port = 0;
  /// Empty, or starts with a slash. Only the root directory ends with one.
  std::string path;
  bool readonly = false;
  /// Whether `hotstart push` writes to it. It alone writes to a repository of packs.
  bool takes_pushes = false;
  /// How long an entry is kept after its last use; zero for no limit.
  std::chrono::milliseconds ttl{};
  /// All but `readonly` and `ttl`.
  std::map<std::string, std::string, std::less<>> options;

  [[nodiscard]] bool is_bucket() const noexcept { return kind == Kind::s3 || kind == Kind::gcs; }
  [[nodiscard]] bool holds_packs() const noexcept { return kind == Kind::hub || kind == Kind::oci; }
  /// Empty if it is not given.
  [[nodiscard]] std::string option(std::string_view option_name) const;
};

/// The words of `text`. Throws UsageError, which says what is wrong and shows a valid URL, but
/// never repeats the text: a URL that does not parse cannot be masked.
std::vector<Url> parse_urls(std::string_view text);

}  // namespace hotstart::settings
