#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/os/process.hpp"
#include "core/settings/units.hpp"

namespace hotstart::test {

/// What the server on a loopback port answers, as redis-cli prints it. An error fails the test.
inline std::string ask_redis(std::uint16_t port, const std::vector<std::string>& command) {
  os::Launch launch{{"redis-cli", "-e", "-h", "127.0.0.1", "-p", std::to_string(port)}};
  launch.words.insert(launch.words.end(), command.begin(), command.end());
  const os::Outcome outcome = os::run(launch);
  EXPECT_EQ(outcome.status, 0) << ::testing::PrintToString(command) << outcome.out << outcome.err;
  return std::string(settings::trim(outcome.out));
}

}  // namespace hotstart::test
