#include "remote/s3/aws_profile.hpp"

#include <fmt/core.h>

#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "core/settings/settings_file.hpp"
#include "core/settings/units.hpp"
#include "remote/module/ini.hpp"
#include "remote/store.hpp"

namespace hotstart::net {
namespace {

/// Empty if it cannot be read, as in a container whose home is another user's.
std::string read_aws_file(const char* variable, const char* usual_name) {
  const std::string path = os::environment(variable).value_or(fmt::format("~/.aws/{}", usual_name));
  std::string text;
  os::attempt([&] { text = os::read_file(settings::resolve_path(path), 16 << 20).value_or(""); });
  return text;
}

}  // namespace

AwsProfile::AwsProfile(const std::string& chosen)
    : name_(chosen.empty() ? os::environment("AWS_PROFILE").value_or("default") : chosen) {
  const std::string config = read_aws_file("AWS_CONFIG_FILE", "config");
  if (name_ == "default") add(config, "", name_);
  const bool configured = add(config, "profile", name_);
  const bool has_keys = add(read_aws_file("AWS_SHARED_CREDENTIALS_FILE", "credentials"), "", name_);
  if (!configured && !has_keys && name_ != "default") {
    throw Fault(
        Fault::Kind::refused,
        fmt::format("there is no profile '{}' in AWS's config and credentials files", name_));
  }
  if (const std::string services = value("services");
      !services.empty() && !add(config, "services", services, "services.")) {
    throw Fault(Fault::Kind::refused,
                fmt::format("there is no section [services {}] in AWS's config file", services));
  }
}

bool AwsProfile::add(std::string_view text, std::string_view kind, std::string_view name,
                     const std::string& prefix) {
  bool found = false;
  for (const IniSection& section : parse_ini(text)) {
    if (!section.title.starts_with(kind)) continue;
    if (settings::trim(section.title.substr(kind.size())) != name) continue;
    found = true;
    for (const auto& [key, setting] : section.values) values_[prefix + key] = setting;
  }
  return found;
}

std::string AwsProfile::value(std::string_view key) const {
  const auto found = values_.find(key);
  return found != values_.end() ? found->second : std::string();
}

std::string AwsProfile::setting(std::initializer_list<const char*> variables,
                                std::string_view key) const {
  for (const char* const variable : variables) {
    if (const auto text = os::environment(variable)) return *text;
  }
  return value(key);
}

bool AwsProfile::is_on(const char* variable, std::string_view key) const {
  return settings::parse_switch(setting({variable}, key)).value_or(false);
}

AwsRoute AwsProfile::route(std::string_view service, const char* variable) const {
  AwsRoute route{.fips = is_on("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint"),
                 .addressing = value(fmt::format("{}.addressing_style", service))};
  route.dual_stack =
      settings::parse_switch(value(fmt::format("{}.use_dualstack_endpoint", service)))
          .value_or(is_on("AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint"));
  if (is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls")) return route;
  route.endpoint =
      setting({variable, "AWS_ENDPOINT_URL"}, fmt::format("services.{}.endpoint_url", service));
  if (route.endpoint.empty()) route.endpoint = value("endpoint_url");
  return route;
}

}  // namespace hotstart::net
