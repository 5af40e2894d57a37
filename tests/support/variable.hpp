#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

namespace hotstart::test {

/// Sets or removes an environment variable while it lives.
class Variable {
 public:
  // NOLINTBEGIN(concurrency-mt-unsafe): tests set variables before they start threads.
  Variable(std::string name, const std::optional<std::string>& value) : name_(std::move(name)) {
    if (const char* const old = std::getenv(name_.c_str())) previous_ = old;
    assign(value);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { assign(previous_); }

 private:
  void assign(const std::optional<std::string>& value) {
    value ? setenv(name_.c_str(), value->c_str(), 1) : unsetenv(name_.c_str());
  }
  // NOLINTEND(concurrency-mt-unsafe)

  std::string name_;
  std::optional<std::string> previous_;
};

}  // namespace hotstart::test
