#pragma once

// What the opaque handles of hotstart.h hold.

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "capi/status.hpp"
#include "hotstart/cache.hpp"
#include "hotstart/detail/mutex.hpp"

// NOLINTBEGIN(readability-identifier-naming)

struct hotstart_key : hotstart::capi::Builder {
  /// A list or a map that has begun and not ended.
  struct Open {
    std::string field;
    bool is_map;
    std::vector<std::pair<hotstart::Value, hotstart::Value>> items{};
  };

  explicit hotstart_key(const char* name) : key(name) {}

  /// Throws unless every step succeeded and every list and map has ended.
  [[nodiscard]] const hotstart::Key& finished() const;

  hotstart::Key key;
  std::vector<Open> open;
};

struct hotstart_files : hotstart::capi::Builder {
  hotstart::Files files;
  hotstart::Claim* turn = nullptr;  ///< Of the claim that owns them, if one does.
};

struct hotstart_options : hotstart::capi::Builder {
  hotstart::Options options;
};

struct hotstart_entry {
  explicit hotstart_entry(hotstart::Entry found) : entry(std::move(found)) {}

  hotstart::Entry entry;
  mutable hotstart::detail::Mutex mutex;
  mutable std::set<std::string> texts;  ///< The paths and names that were given out.
  mutable std::vector<const char*> names;
};

struct hotstart_claim {
  explicit hotstart_claim(hotstart::Claim claimed) : turn(std::move(claimed)) {
    files.turn = &turn;
  }
  hotstart_claim(const hotstart_claim&) = delete;
  hotstart_claim& operator=(const hotstart_claim&) = delete;

  hotstart::Claim turn;
  hotstart_files files;
};

struct hotstart_cache {
  hotstart::Cache cache;
};

// NOLINTEND(readability-identifier-naming)
