#pragma once

#include <nvrtc.h>

#include <filesystem>
#include <string>

#include "hotstart/value.hpp"

namespace hotstart::nvrtc {

/// A libnvrtc, found and identified without loading it: its relocations and constructors take many
/// times as long as all the rest of a hit.
class Library {
 public:
  /// Searches unless a path is `given`. Throws UsageError if there is none.
  explicit Library(const std::filesystem::path& given);

  /// For a key. It tells apart builds that nvrtcVersion does not, such as 13.0.48 and 13.0.88.
  [[nodiscard]] Value identity() const;

  /// Loads it for the life of the process. Returns why the code that will run may not be what
  /// `identity` names, or nothing. Throws Error.
  [[nodiscard]] std::string load();

  /// Only after `load`. Throws Error if there is no such function.
  template <class F>
  [[nodiscard]] F* function(const char* name) const {
    return reinterpret_cast<F*>(address(name));
  }

 private:
  [[nodiscard]] void* address(const char* name) const;
  [[nodiscard]] std::string load_builtins() const;

  std::filesystem::path path_;
  std::string build_id_;
  void* handle_ = nullptr;
};

}  // namespace hotstart::nvrtc

/// The function `name` of `library`, with the type that nvrtc.h gives it.
#define HOTSTART_NVRTC(library, name) (library).function<decltype(name)>(#name)
