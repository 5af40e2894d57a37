#include <stdexcept>
#include <thread>

#include "capi/fixture.hpp"

namespace hotstart::test {
namespace {

TEST_F(CApi, AFailedCompileGivesItsWholeLogAndStoresNothing) {
  const std::string log = std::string(100'000, '.') + "\nerror: the end";
  const auto fail = [&](hotstart_files* files) {
    emit_code(files);
    hotstart_files_fail(files, log.c_str());
    return 0;
  };
  EXPECT_EQ(compile(fail), HOTSTART_ERROR_COMPILE);
  EXPECT_EQ(hotstart_error_message(), log);

  EXPECT_TRUE(fails(compile([](auto*) { return -3; }), HOTSTART_ERROR_COMPILE, "returned -3"));
  EXPECT_TRUE(misuse(
      compile([](auto* files) { return hotstart_files_add_bytes(files, nullptr, "", 0), 0; }),
      "'name'"));
  EXPECT_TRUE(
      misuse(compile([](auto* files) { return hotstart_files_add_file(files, "out", "absent.o"); }),
             "absent.o"));
  EXPECT_EQ(get(), HOTSTART_MISS);
  EXPECT_EQ(compile(emit_code), HOTSTART_OK);
}

TEST_F(CApi, NoExceptionGetsOut) {
  EXPECT_TRUE(
      fails(compile([](auto*) -> int { throw std::range_error("far"); }), HOTSTART_ERROR, "far"));
  EXPECT_TRUE(fails(compile([](auto*) -> int { throw 1; }), HOTSTART_ERROR, "unknown type"));
  EXPECT_EQ(compile([](auto*) -> int { throw std::bad_alloc(); }), HOTSTART_ERROR_MEMORY);
}

TEST_F(CApi, ACycleAndARequiredHitHaveStatusesOfTheirOwn) {
  compile([&](auto*) {
    EXPECT_TRUE(fails(compile(emit_code), HOTSTART_ERROR_CYCLE, "kernel"));
    return 1;
  });
  reopen("require_hit=1");
  EXPECT_TRUE(fails(compile(emit_code), HOTSTART_ERROR_MISS, "require_hit"));
}

TEST_F(CApi, EachThreadHasItsOwnMessage) {
  hotstart_key_add_text(key, "source", nullptr);
  std::thread([] {
    EXPECT_STREQ(hotstart_error_message(), "");
    hotstart_key_end(nullptr);
  }).join();
  EXPECT_TRUE(has(hotstart_error_message(), "'text'"));
}

TEST_F(CApi, ABadSettingIsNamed) {
  for (const auto& [setting, cause] :
       {std::pair("max_size=lots", "lots"), {"max_sise=1", "max_sise"}, {"dir", "name=value"}}) {
    const std::array<const char*, 2> settings{setting, nullptr};
    EXPECT_TRUE(misuse(hotstart_cache_new(settings.data(), cache.out()), cause));
    EXPECT_EQ(cache.handle, nullptr);
  }
}

TEST_F(CApi, NullIsAnErrorThatNamesItsParameter) {
  const char* path = nullptr;
  CFiles files;
  hotstart_files_new(files.out());
  EXPECT_TRUE(misuse(hotstart_cache_new(nullptr, nullptr), "'cache'"));
  EXPECT_TRUE(misuse(hotstart_cache_get(nullptr, key, nullptr, entry.out()), "'cache'"));
  EXPECT_TRUE(misuse(hotstart_cache_get(cache, nullptr, nullptr, entry.out()), "'key'"));
  EXPECT_TRUE(misuse(hotstart_cache_get(cache, key, nullptr, nullptr), "'entry'"));
  EXPECT_TRUE(misuse(hotstart_cache_put(cache, key, nullptr, nullptr, nullptr), "'files'"));
  EXPECT_TRUE(misuse(hotstart_cache_reject(cache, key, nullptr), "'why'"));
  EXPECT_TRUE(misuse(hotstart_cache_stats(cache, nullptr, 8), "'stats'"));
  EXPECT_TRUE(
      misuse(hotstart_cache_get_or_compile(cache, key, nullptr, nullptr, nullptr, entry.out()),
             "'compile'"));
  EXPECT_TRUE(misuse(hotstart_claim_entry(nullptr, entry.out()), "'claim'"));
  EXPECT_TRUE(misuse(hotstart_claim_publish(nullptr, nullptr), "'claim'"));
  EXPECT_TRUE(misuse(hotstart_files_fail(hotstart_claim_files(nullptr), ""), "'files'"));
  EXPECT_TRUE(misuse(hotstart_files_scratch(files, &path), "a compile or a claim"));
  EXPECT_TRUE(misuse(hotstart_entry_path(nullptr, "out", &path), "'entry'"));
  EXPECT_TRUE(misuse(hotstart_options_add_root(nullptr, "/"), "'options'"));
  EXPECT_TRUE(misuse(hotstart_key_hex(key, nullptr), "'hex'"));
  EXPECT_TRUE(misuse(hotstart_key_new(nullptr, key.out()), "'name'"));
}

}  // namespace
}  // namespace hotstart::test
