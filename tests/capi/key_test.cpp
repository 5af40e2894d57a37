#include <array>
#include <vector>

#include "capi/fixture.hpp"
#include "hotstart/cache.hpp"

namespace hotstart::test {
namespace {

TEST_F(CApi, AKeyHasTheDigestThatItHasInCpp) {
  const auto file = write_file(temp / "compiler", "binary");
  hotstart_key_add_none(key, "none");
  hotstart_key_add_bool(key, "bool", 2);
  hotstart_key_add_int(key, "int", INT64_MIN);
  hotstart_key_add_uint(key, "uint", UINT64_MAX);
  hotstart_key_add_float(key, "float", -0.0);
  hotstart_key_add_text(key, "text", std::string(5000, 'x').c_str());
  hotstart_key_add_text_n(key, "counted", "a\0bc", 3);
  hotstart_key_add_bytes(key, "bytes", "ab", 2);
  hotstart_key_add_bytes(key, "empty", nullptr, 0);
  hotstart_key_add_file(key, "file", file.c_str());
  hotstart_key_add_host(key, "host");
  hotstart_key_begin_list(key, "list");
  hotstart_key_add_text(key, nullptr, "-O2");
  hotstart_key_begin_map(key, nullptr);
  hotstart_key_add_int(key, "z", 1);
  hotstart_key_begin_list(key, "a");
  for (int open = 3; open > 0; --open) hotstart_key_end(key);

  const Key expected(
      "kernel", {{"none", nullptr},
                 {"bool", true},
                 {"int", INT64_MIN},
                 {"uint", UINT64_MAX},
                 {"float", -0.0},
                 {"text", std::string(5000, 'x')},
                 {"counted", std::string_view("a\0b", 3)},
                 {"bytes", std::array{std::byte{'a'}, std::byte{'b'}}},
                 {"empty", std::span<const std::byte>()},
                 {"file", File(file)},
                 {"host", host()},
                 {"list", Value::list({"-O2", Value::map({{"a", Value::list({})}, {"z", 1}})})}});
  std::array<char, 65> hex{};
  ASSERT_EQ(hotstart_key_hex(key, hex.data()), HOTSTART_OK) << hotstart_error_message();
  EXPECT_EQ(hex.data(), expected.hex());

  Cache({.dir = temp / "cache"}).put(expected, {{"out", "from C++"}});
  EXPECT_EQ(get(), HOTSTART_OK);
  EXPECT_EQ(text(), "from C++");
}

TEST_F(CApi, AKeyThatLostAFieldFindsNothing) {
  ASSERT_EQ(compile(emit_code), HOTSTART_OK);
  const std::vector<std::pair<std::string, std::function<void()>>> mistakes{
      {"absent.h", [&] { hotstart_key_add_file(key, "header", "absent.h"); }},
      {"'text'", [&] { hotstart_key_add_text(key, "source", nullptr); }},
      {"'data'", [&] { hotstart_key_add_bytes(key, "source", nullptr, 1); }},
      {"'field'", [&] { hotstart_key_add_int(key, nullptr, 1); }},
      {"twice", [&] { hotstart_key_add_none(key, "x"), hotstart_key_add_none(key, "x"); }},
      {"has not ended", [&] { hotstart_key_begin_map(key, "x"); }},
      {"inside a list",
       [&] { hotstart_key_begin_list(key, "x"), hotstart_key_add_none(key, "y"); }},
      {"no list or map", [&] { hotstart_key_end(key); }},
  };
  for (const auto& [cause, mistake] : mistakes) {
    hotstart_key_new("kernel", key.out());
    mistake();
    EXPECT_TRUE(misuse(get(), cause));
    EXPECT_TRUE(misuse(compile(emit_code), cause));
    EXPECT_EQ(entry.handle, nullptr);
  }
}

TEST(CKeys, AFieldThatDoublesFiftyTimesIsRefused) {
  CKey key;
  ASSERT_EQ(hotstart_key_new("k", key.out()), HOTSTART_OK);
  const auto add = [&](const auto& self, const char* field, int depth) -> hotstart_status {
    if (depth == 0) return hotstart_key_add_none(key, field);
    hotstart_status status = hotstart_key_begin_list(key, field);
    for (int half = 0; half < 2 && status == HOTSTART_OK; ++half) {
      status = self(self, nullptr, depth - 1);
    }
    return status == HOTSTART_OK ? hotstart_key_end(key) : status;
  };
  EXPECT_TRUE(misuse(add(add, "v", 50), "more than 4,194,304 parts"));
}

}  // namespace
}  // namespace hotstart::test
