#include "core/settings/url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/encoding/text.hpp"
#include "core/settings/units.hpp"
#include "hotstart/error.hpp"

namespace hotstart::settings {
namespace {

using Kind = Url::Kind;

struct Scheme {
  std::string_view name;
  Kind kind;
  /// Beside `readonly`.
  std::array<std::string_view, 4> options;
  std::string_view example;
};

constexpr auto kSchemes = std::to_array<Scheme>({
    {"file", Kind::directory, {"ttl"}, "file:///mnt/shared/hotstart"},
    {"redis", Kind::redis, {"ttl", "prefix"}, "redis://:password@cache.internal:6379/0?ttl=30d"},
    {"rediss", Kind::redis, {"ttl", "prefix"}, "rediss://user:password@cache.internal:6380"},
    {"s3",
     Kind::s3,
     {"endpoint", "region", "profile", "addressing"},
     "s3://bucket/prefix?region=eu-west-1"},
    {"gs", Kind::gcs, {"endpoint"}, "gs://bucket/prefix"},
    {"http", Kind::http, {"layout", "token", "token_file"}, "http://cache.internal:8080/hotstart"},
    {"https", Kind::http, {"layout", "token", "token_file"}, "https://cache.internal?layout=bazel"},
    {"hf", Kind::hub, {}, "hf://datasets/owner/repo@main"},
    {"oci", Kind::oci, {}, "oci://registry.internal/team/kernels"},
});

constexpr std::string_view kPackSuffix = ".hotpack";
constexpr std::string_view kMask = "***";

bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7f; }

/// As a path, the second URL would be shown with its password.
bool runs_into_another(std::string_view text) {
  const std::string lower = lower_case(text);
  return std::ranges::any_of(kSchemes, [&](const Scheme& scheme) {
    return std::ranges::any_of(std::string_view(",;"), [&](char separator) {
      return lower.find(fmt::format("{}{}://", separator, scheme.name)) != std::string::npos;
    });
  });
}

/// A tag leaves room for the suffix that each push gives it.
bool is_registry_path(std::string_view path) {
  constexpr std::size_t kLongestTag = 100;
  const auto is_word = [](std::string_view word) {
    return !word.empty() && is_alphanumeric_or(word[0], "") && consists_of(word, "-._");
  };
  const bool has_tag = path.find(':') != std::string_view::npos;
  const std::string_view name = take_until(path, ':');
  return name.size() > 1 && !name.ends_with('/') && name == lower_case(name) &&
         std::ranges::all_of(pieces_of(name.substr(1), '/'), is_word) &&
         (!has_tag || (is_word(path) && path.size() <= kLongestTag));
}

class UrlParser {
 public:
  explicit UrlParser(std::size_t number) : number_(number) {}

  Url parse(std::string_view text) && {
    const bool is_bare_path = text.starts_with('/');
    if (is_bare_path) {
      scheme_ = kSchemes.data();
    } else {
      take_scheme(text);
    }
    url_.kind = scheme_->kind;
    if (runs_into_another(text)) refuse("runs into the next one. Separate URLs by spaces");
    const std::string_view authority = text.substr(0, text.find_first_of("/?"));
    text.remove_prefix(authority.size());
    if (is_server() && text.find_first_of("@#") != std::string_view::npos) {
      refuse("has '@' or '#' after its host. In a password, write / ? # @ as %2F %3F %23 %40");
    }
    parse_authority(authority);
    parse_path(take_until(text, '?'));
    for (char separator = '?'; !text.empty(); separator = '&') {
      url_.name += separator;
      parse_option(take_until(text, '&'));
    }
    if (is_bare_path && url_.kind != Kind::pack) refuse("is a directory without file://");
    url_.takes_pushes = !url_.readonly && url_.kind != Kind::pack;
    if (url_.kind == Kind::pack || url_.holds_packs()) url_.readonly = true;
    return std::move(url_);
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    throw UsageError(fmt::format(
        "URL {} {}. A valid one is {}", number_, problem,
        scheme_ != nullptr ? scheme_->example : "redis://cache.internal:6379 or s3://bucket"));
  }

  [[nodiscard]] bool is_server() const {
    return url_.kind != Kind::directory && url_.kind != Kind::hub;
  }

  [[nodiscard]] std::string decode(std::string_view text) const {
    std::string decoded;
    for (std::size_t i = 0; i < text.size(); ++i) {
      if (text[i] != '%') {
        decoded += text[i];
        continue;
      }
      const std::string_view digits = text.substr(i + 1, 2);
      const auto coded = parse_number<std::uint8_t>(digits, 16);
      if (digits.size() != 2 || !coded) {
        refuse("has a '%' without two hexadecimal digits. Write the sign itself as %25");
      }
      decoded += static_cast<char>(*coded);
      i += 2;
    }
    if (std::ranges::any_of(decoded, is_control)) refuse("has a control character");
    return decoded;
  }

  void take_scheme(std::string_view& text) {
    const std::size_t end = text.find("://");
    const std::string name = lower_case(text.substr(0, end));
    const auto* const found = std::ranges::find(kSchemes, name, &Scheme::name);
    if (end == std::string_view::npos || found == kSchemes.end()) {
      refuse(
          "does not start with file://, redis://, rediss://, s3://, gs://, http://, https://, "
          "hf:// or oci://, and is not the absolute path of a pack");
    }
    scheme_ = found;
    url_.tls = name == "rediss" || name == "https";
    url_.name = name + "://";
    text.remove_prefix(end + 3);
  }

  void parse_authority(std::string_view text) {
    if (url_.kind == Kind::directory) {
      if (!text.empty()) refuse("has a host or a relative path. It needs three slashes");
      return;
    }
    const bool has_address =
        url_.kind == Kind::redis || url_.kind == Kind::http || url_.kind == Kind::oci;
    if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
      if (!has_address) refuse("has credentials, which belong in the environment");
      if (url_.kind == Kind::oci) refuse("has credentials, which belong in Docker's config.json");
      std::string_view credentials = text.substr(0, at);
      url_.user = decode(take_until(credentials, ':'));
      url_.password = decode(credentials);
      url_.name += fmt::format("{}@", kMask);
      text.remove_prefix(at + 1);
    }
    url_.name += text;
    const bool is_ipv6 = has_address && text.starts_with('[');
    url_.host = text.substr(0, is_ipv6 ? text.find(']') + 1 : text.find(':'));
    text.remove_prefix(url_.host.size());
    if (url_.host.empty() || !consists_of(url_.host, is_ipv6 ? "[]:." : "-._")) {
      refuse(has_address ? "has no valid host" : "has no valid name after its scheme");
    }
    if (text.empty()) return;
    url_.port = parse_number<std::uint16_t>(text.substr(1)).value_or(0);
    if (!has_address || text[0] != ':' || url_.port == 0) {
      refuse(has_address ? "has a port that is not a number from 1 to 65535" : "has a port");
    }
  }

  void parse_path(std::string_view text) {
    url_.name += text;
    url_.path = decode(text);
    const std::size_t least = url_.kind == Kind::directory ? 1 : 0;
    while (url_.path.size() > least && url_.path.ends_with('/')) url_.path.pop_back();

    if (url_.kind == Kind::directory) {
      if (url_.path.empty()) refuse("has no path");
      if (url_.path.ends_with(kPackSuffix)) url_.kind = Kind::pack;
    } else if (url_.kind == Kind::redis) {
      if (url_.path.size() > 6 ||
          url_.path.find_first_not_of("0123456789", 1) != std::string::npos) {
        refuse("has a path that is not the number of a database");
      }
    } else if (url_.kind == Kind::hub) {
      const auto slashes = std::ranges::count(url_.path.substr(0, url_.path.find('@')), '/');
      if (slashes != (url_.host == "datasets" ? 2 : 1) || !consists_of(url_.path, "/-._@")) {
        refuse("does not name a repository as owner/repo");
      }
    } else if (url_.kind == Kind::oci && !is_registry_path(url_.path)) {
      refuse("does not name a repository in lower case, with at most a :tag after it");
    }
  }

  void parse_option(std::string_view text) {
    const bool has_value = text.find('=') != std::string_view::npos;
    const std::string name = lower_case(take_until(text, '='));
    const std::string value = decode(text);
    url_.name += has_value ? fmt::format("{}={}", name, name == "token" ? kMask : text) : name;

    if (name == "readonly") {
      const auto on = has_value ? parse_switch(value) : true;
      if (!on) refuse("has a value for readonly that is neither on nor off");
      url_.readonly = *on;
    } else if (name.empty() || std::ranges::count(scheme_->options, name) == 0) {
      std::string known = "readonly";
      for (const std::string_view option : scheme_->options) {
        if (!option.empty()) known += fmt::format(", {}", option);
      }
      refuse("has an option other than " + known);
    } else if (name == "ttl") {
      url_.ttl = parse_duration(value).value_or(url_.ttl.zero());
      if (url_.ttl.count() <= 0) refuse("has a ttl that is not a time above zero, such as 30d");
    } else {
      check_option(name, value);
      url_.options[name] = value;
    }
  }

  void check_option(std::string_view name, std::string_view value) const {
    if (value.empty()) refuse(fmt::format("has no value for {}", name));
    if (name == "layout" && value != "nginx" && value != "bazel") {
      refuse("has a layout other than nginx or bazel");
    }
    if (name == "addressing" && value != "path" && value != "virtual") {
      refuse("has an addressing other than path or virtual");
    }
    if (name == "endpoint" && (!(value.starts_with("http://") || value.starts_with("https://")) ||
                               value.find_first_of("@?") != std::string_view::npos)) {
      refuse("has an endpoint that is not a plain http:// or https:// address");
    }
    if ((name == "region" || name == "prefix") && !consists_of(value, "-._:")) {
      refuse(fmt::format("has a {} with other than letters, digits and -._:", name));
    }
  }

  std::size_t number_;
  const Scheme* scheme_ = nullptr;
  Url url_;
};

}  // namespace

std::string Url::option(std::string_view option_name) const {
  const auto found = options.find(option_name);
  return found != options.end() ? found->second : std::string();
}

std::vector<Url> parse_urls(std::string_view text) {
  std::vector<Url> urls;
  for (const std::string_view word : split_words(text)) {
    urls.push_back(UrlParser(urls.size() + 1).parse(word));
  }
  return urls;
}

}  // namespace hotstart::settings
