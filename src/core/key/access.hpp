#pragma once

#include <utility>

namespace hotstart::detail {

/// The library's way into the private parts of its public classes.
struct Access {
  template <class T, class... Args>
  static T make(Args&&... args) {
    return T(std::forward<Args>(args)...);
  }

  static const auto& encoding(const auto& value) noexcept { return value.encoding_; }
  static const auto& files(const auto& value) noexcept { return value.files_; }
  static const auto& data(const auto& key_or_entry) noexcept { return *key_or_entry.data_; }
  static auto& core(auto& cache) noexcept { return *cache.core_; }
  static const auto& members(const auto& files) noexcept { return files.members_; }
  static const auto& dependencies(const auto& files) noexcept { return files.dependencies_; }
  static void depend(auto& files, auto kind, const auto& name, const auto& text) {
    files.on(kind, name, text);
  }
  static const auto& compile_time(const auto& files) noexcept { return files.compile_time_; }
  static const auto& comparison(const auto& files) noexcept { return files.comparison_; }
};

}  // namespace hotstart::detail
