#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "remote/s3/aws_address.hpp"

namespace hotstart::net {

/// One profile's settings in AWS's config and credentials files.
class AwsProfile {
 public:
  /// Reads the profile `chosen`, else `$AWS_PROFILE`, else `default`. Throws Fault if one
  /// was named and the files do not have it, or its `services` section.
  explicit AwsProfile(const std::string& chosen);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// Empty if it is not set.
  [[nodiscard]] std::string value(std::string_view key) const;
  /// The first of these variables that is set, else `value(key)`.
  [[nodiscard]] std::string setting(std::initializer_list<const char*> variables,
                                    std::string_view key) const;
  [[nodiscard]] bool is_on(const char* variable, std::string_view key) const;
  /// `variable` is that of the service's own endpoint.
  [[nodiscard]] AwsRoute route(std::string_view service, const char* variable) const;

 private:
  /// Takes the settings of the section `[kind name]`. False if `text` has none.
  bool add(std::string_view text, std::string_view kind, std::string_view name,
           const std::string& prefix = {});

  std::string name_;
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace hotstart::net
