#pragma once

#include "base/os/clock.hpp"
#include "base/os/identity.hpp"

namespace hotstart::os {

/// Between half of `time` and all of it, so that a fleet does not come back as one.
inline Duration jittered(Duration time) {
  const Duration half = time / 2;
  return half + Duration(random_number() % (half.count() + 1));
}

}  // namespace hotstart::os
