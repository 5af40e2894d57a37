#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

namespace hotstart::net {

/// One profile's settings in AWS's config and credentials files.
class AwsProfile {
 public:
  /// Reads the profile `chosen`, else `$AWS_PROFILE`, else `default`. Throws Fault if one
  /// was named and the files do not have it.
  explicit AwsProfile(const std::string& chosen);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// Empty if it is not set.
  [[nodiscard]] std::string value(std::string_view key) const;
  /// The first of these variables that is set, else `value(key)`.
  [[nodiscard]] std::string setting(std::initializer_list<const char*> variables,
                                    std::string_view key) const;

 private:
  bool read(const char* variable, const char* usual_name, std::string_view section_prefix);

  std::string name_;
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace hotstart::net
