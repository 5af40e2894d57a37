#include "remote/s3/aws_profile.hpp"

#include <fmt/core.h>

#include "base/encoding/text.hpp"
#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "core/settings/settings_file.hpp"
#include "core/settings/units.hpp"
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
  const bool configured = read("AWS_CONFIG_FILE", "config", "profile");
  const bool has_keys = read("AWS_SHARED_CREDENTIALS_FILE", "credentials", "");
  if (!configured && !has_keys && name_ != "default") {
    throw Fault(
        Fault::Kind::refused,
        fmt::format("there is no profile '{}' in AWS's config and credentials files", name_));
  }
}

bool AwsProfile::read(const char* variable, const char* usual_name,
                      std::string_view section_prefix) {
  const auto is_ours = [&](std::string_view title) {
    return (title == "default" && name_ == title) ||
           (title.starts_with(section_prefix) &&
            settings::trim(title.substr(section_prefix.size())) == name_);
  };
  const std::string text = read_aws_file(variable, usual_name);
  bool found = false;
  bool inside = false;
  // A line that is indented further than the setting before it belongs to that setting.
  std::size_t setting_indent = std::string_view::npos;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const std::size_t indent = line.find_first_not_of(" \t");
    line = settings::trim(line);
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] == '[') {
      inside = is_ours(settings::trim(line.substr(1, line.find(']') - 1)));
      found = found || inside;
      setting_indent = std::string_view::npos;
    } else if (const std::size_t equals = line.find('=');
               inside && indent <= setting_indent && equals != std::string_view::npos) {
      setting_indent = indent;
      values_[settings::lower_case(settings::trim(line.substr(0, equals)))] =
          settings::trim(line.substr(equals + 1));
    }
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

}  // namespace hotstart::net
