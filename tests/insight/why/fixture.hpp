#pragma once

#include <string>
#include <vector>

#include "core/cache/fixture.hpp"

namespace hotstart::test {

inline Key matmul(const std::vector<std::string>& flags, int tile = 64) {
  return Key("matmul", {{"flags", flags}, {"tile", tile}});
}

inline std::string digits_of(const Key& key) { return key.hex().substr(0, 12); }

class Why : public CacheTest {
 protected:
  void compile(const Key& wanted, const Settings& settings = {}) {
    open(settings).get_or_compile(wanted, compiler());
  }
};

}  // namespace hotstart::test
