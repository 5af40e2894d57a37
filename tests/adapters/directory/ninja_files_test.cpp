#include "adapters/directory/ninja_files.hpp"

#include <gtest/gtest.h>

#include "base/encoding/wire.hpp"

namespace hotstart::directory {
namespace {

TEST(NinjaFiles, ALogWhoseTimesCannotBeAddedIsDamaged) {
  EXPECT_EQ(logged_outputs("# v5\n1\t3\t7\ta.o\tf\n").at("a.o").count(), 12'000'007);
  for (const char* line : {"0\t0\t9223372036854775807\ta", "0\t9223372036854775807\t0\ta",
                           "-9223372036854775808\t1\t0\ta", "0\t0\t0"}) {
    EXPECT_THROW(logged_outputs(line), wire::Malformed) << line;
  }
}

}  // namespace
}  // namespace hotstart::directory
