#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>

#include "base/encoding/readable.hpp"
#include "cli/terminal.hpp"

namespace hotstart::cli {
namespace {

using namespace std::literals;

TEST(Readable, CountsAreGroupedByThousands) {
  EXPECT_EQ(readable_count(0), "0");
  EXPECT_EQ(readable_count(999), "999");
  EXPECT_EQ(readable_count(1000), "1,000");
  EXPECT_EQ(readable_count(123'456'789), "123,456,789");
}

TEST(Readable, ASizeNeverRoundsUpToAWholeLargerUnit) {
  EXPECT_EQ(readable_size(0), "0 B");
  EXPECT_EQ(readable_size(1023), "1023 B");
  EXPECT_EQ(readable_size(1536), "1.5 KiB");
  EXPECT_EQ(readable_size(10 * 1024 - 1), "10 KiB");
  EXPECT_EQ(readable_size((1 << 20) - 1), "1.0 MiB");
  EXPECT_EQ(readable_size(std::uint64_t{10} << 30), "10 GiB");
  EXPECT_EQ(readable_size(std::numeric_limits<std::uint64_t>::max()), "16777216 TiB");
}

TEST(Readable, ADurationIsInTheUnitThatSuitsIt) {
  EXPECT_EQ(readable_duration(0s), "0 s");
  EXPECT_EQ(readable_duration(400us), "0.4 ms");
  EXPECT_EQ(readable_duration(250ms), "250 ms");
  EXPECT_EQ(readable_duration(1500ms), "1.5 s");
  EXPECT_EQ(readable_duration(59'900ms), "1.0 min");
  EXPECT_EQ(readable_duration(90min), "1.5 h");
  EXPECT_EQ(readable_duration(960h), "40 days");
}

TEST(FirstBytes, NoCharacterIsSplit) {
  EXPECT_EQ(first_bytes("a行列", 7), "a行列");
  EXPECT_EQ(first_bytes("a行列", 6), "a行");
  EXPECT_EQ(first_bytes("a行列", 4), "a行");
  EXPECT_EQ(first_bytes("行列", 2), "");
}

TEST(Printable, TextOfAnyScriptIsUnchanged) {
  const std::string text = R"(größe 行列 🔥 "a\b" ~)";
  EXPECT_EQ(printable(text), text);
}

TEST(Printable, WhatATerminalActsOnIsEscaped) {
  EXPECT_EQ(printable("\x1b[2J\r\n\t\x7f\0"sv), R"(\x1b[2J\x0d\x0a\x09\x7f\x00)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae'}), R"(\xe2\x80\xae)");
}

TEST(Printable, MalformedSequencesAreEscaped) {
  EXPECT_EQ(printable("\x9b"), R"(\x9b)");
  EXPECT_EQ(printable("\xc1\x81"), R"(\xc1\x81)") << "overlong";
  EXPECT_EQ(printable("\xed\xa0\x80"), R"(\xed\xa0\x80)") << "a surrogate";
  EXPECT_EQ(printable("\xf4\x90\x80\x80"), R"(\xf4\x90\x80\x80)") << "beyond the last character";
  EXPECT_EQ(printable("\xe2\x82"), R"(\xe2\x82)") << "cut short";
  EXPECT_EQ(printable("\xe2\x1b\x82"), R"(\xe2\x1b\x82)") << "interrupted";
}

TEST(Printable, AnyBytesGiveTextThatNeedsNoMoreEscaping) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 12, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string text = printable(bytes);
    ASSERT_EQ(printable(text), text);
    ASSERT_TRUE(std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }));
  }
}

}  // namespace
}  // namespace hotstart::cli
