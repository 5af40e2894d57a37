#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/cache/core.hpp"

namespace hotstart::detail {

/// A compile that goes past the cache, for as long as this exists. Its key only names it.
class Bypass {
 public:
  /// Throws MissError under `require_hit`.
  Bypass(std::shared_ptr<CacheCore> core, Key key, std::string adapter, std::string_view why);
  Bypass(const Bypass&) = delete;
  Bypass& operator=(const Bypass&) = delete;
  ~Bypass();

 private:
  std::shared_ptr<CacheCore> core_;
  Key key_;
  std::string adapter_;
  std::string why_;
  events::Activity activity_;
  os::Duration start_ = os::monotonic_now();
};

}  // namespace hotstart::detail
