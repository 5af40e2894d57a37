#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "hotstart/hotstart.h"
#include "support/expect.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::test {

/// Frees a handle.
template <class T, void (*Free)(T*)>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { Free(handle); }

  operator T*() const { return handle; }  // NOLINT(google-explicit-constructor)
  T** out() {
    Free(std::exchange(handle, nullptr));
    return &handle;
  }

  T* handle = nullptr;
};
using CCache = Owned<hotstart_cache, hotstart_cache_free>;
using CClaim = Owned<hotstart_claim, hotstart_claim_free>;
using CEntry = Owned<hotstart_entry, hotstart_entry_free>;
using CFiles = Owned<hotstart_files, hotstart_files_free>;
using CKey = Owned<hotstart_key, hotstart_key_free>;
using COptions = Owned<hotstart_options, hotstart_options_free>;

inline ::testing::AssertionResult fails(hotstart_status status, hotstart_status expected,
                                        std::string_view cause) {
  if (status == expected) return has(hotstart_error_message(), cause);
  return ::testing::AssertionFailure() << "status " << status << ": " << hotstart_error_message();
}

inline ::testing::AssertionResult misuse(hotstart_status status, std::string_view cause) {
  return fails(status, HOTSTART_ERROR_USAGE, cause);
}

inline int emit_code(hotstart_files* files) {
  return hotstart_files_add_bytes(files, "out", "code", 4);
}

class CApi : public ::testing::Test {
 protected:
  CApi() {
    reopen();
    hotstart_key_new("kernel", key.out());
  }

  /// Stands for a later process.
  void reopen(const char* setting = nullptr) {
    const std::string dir = "dir=" + (temp / "cache").string();
    const std::array<const char*, 3> settings{dir.c_str(), setting, nullptr};
    ASSERT_EQ(hotstart_cache_new(settings.data(), cache.out()), HOTSTART_OK);
  }

  hotstart_status compile(std::function<int(hotstart_files*)> body,
                          const hotstart_options* options = nullptr) {
    const auto call = [](void* context, hotstart_files* files) {
      return (*static_cast<decltype(body)*>(context))(files);
    };
    return hotstart_cache_get_or_compile(cache, key, call, &body, options, entry.out());
  }

  hotstart_status get(const hotstart_options* options = nullptr) {
    return hotstart_cache_get(cache, key, options, entry.out());
  }

  std::string text(const char* name = "out") {
    const void* data = nullptr;
    std::size_t size = 0;
    if (hotstart_entry_bytes(entry, name, &data, &size) != HOTSTART_OK) return "no such member";
    return {static_cast<const char*>(data), size};
  }

  hotstart_stats stats() {
    hotstart_stats now;
    EXPECT_EQ(hotstart_cache_stats(cache, &now, sizeof now), HOTSTART_OK);
    return now;
  }

  TempDir temp;
  CCache cache;
  CKey key;
  CEntry entry;
};

}  // namespace hotstart::test
