#include <gtest/gtest.h>
#include <pthread.h>

#include <array>
#include <cstring>
#include <list>
#include <thread>

#include "hotstart/cache.hpp"
#include "hotstart/hotstart.h"
#include "support/child.hpp"
#include "support/expect.hpp"
#include "support/temp_dir.hpp"
#include "support/variable.hpp"

namespace hotstart::test {
namespace {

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

::testing::AssertionResult fails(hotstart_status status, hotstart_status expected,
                                 std::string_view cause) {
  if (status == expected) return has(hotstart_error_message(), cause);
  return ::testing::AssertionFailure() << "status " << status << ": " << hotstart_error_message();
}

::testing::AssertionResult misuse(hotstart_status status, std::string_view cause) {
  return fails(status, HOTSTART_ERROR_USAGE, cause);
}

int emit_code(hotstart_files* files) { return hotstart_files_add_bytes(files, "out", "code", 4); }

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

TEST_F(CApi, EightColdProcessesCompileOnce) {
  SharedCounter ready;
  SharedCounter compiles;
  std::list<Child> children;
  for (int i = 0; i < 8; ++i) {
    children.emplace_back([&] {
      reopen();
      ready.arrive_and_await(8);
      EXPECT_EQ(compile([&](hotstart_files* files) { return compiles.add(), emit_code(files); }),
                HOTSTART_OK);
      EXPECT_EQ(text(), "code");
    });
  }
  for (Child& child : children) EXPECT_TRUE(child.join());
  EXPECT_EQ(compiles.value(), 1);
}

TEST_F(CApi, AnEntryOutlivesItsCacheAndItsScratchDirectory) {
  std::filesystem::path made;
  const auto body = [&](hotstart_files* files) {
    const char* scratch = nullptr;
    EXPECT_EQ(hotstart_files_scratch(files, &scratch), HOTSTART_OK);
    made = write_file(std::filesystem::path(scratch) / "made", "library");
    hotstart_files_add_file(files, "kernel.so", made.c_str());
    return emit_code(files);
  };
  ASSERT_EQ(compile(body), HOTSTART_OK);
  cache.out();
  EXPECT_FALSE(exists(made));

  const char* path = nullptr;
  const char* const* names = nullptr;
  ASSERT_EQ(hotstart_entry_path(entry, "kernel.so", &path), HOTSTART_OK);
  ASSERT_EQ(hotstart_entry_names(entry, &names), HOTSTART_OK);
  EXPECT_EQ(read_file(path), "library");
  EXPECT_STREQ(names[0], "kernel.so");
  EXPECT_STREQ(names[1], "out");
  EXPECT_EQ(names[2], nullptr);
  EXPECT_TRUE(misuse(hotstart_entry_path(entry, "other", &path), "no member 'other'"));
  EXPECT_EQ(path, nullptr);
}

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

TEST_F(CApi, AThreadThatEndsInsideItsCompilePassesTheTurnOn) {
  std::thread([&] { compile([](auto*) -> int { pthread_exit(nullptr); }); }).join();
  EXPECT_EQ(compile(emit_code), HOTSTART_OK);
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

TEST_F(CApi, AClaimPublishesOrPassesItsTurnOn) {
  CClaim claim;
  for (int attempt = 0; attempt < 2; ++attempt) {
    ASSERT_EQ(hotstart_cache_claim(cache, key, nullptr, claim.out()), HOTSTART_OK);
    EXPECT_TRUE(fails(hotstart_claim_entry(claim, entry.out()), HOTSTART_MISS, "no entry"));
  }
  emit_code(hotstart_claim_files(claim));
  EXPECT_EQ(hotstart_claim_publish(claim, nullptr), HOTSTART_OK);

  reopen();
  ASSERT_EQ(hotstart_cache_claim(cache, key, nullptr, claim.out()), HOTSTART_OK);
  EXPECT_EQ(hotstart_claim_entry(claim, entry.out()), HOTSTART_OK);
  EXPECT_EQ(text(), "code");
  EXPECT_TRUE(misuse(hotstart_claim_publish(claim, entry.out()), "nothing to compile"));
}

TEST_F(CApi, WithNoWaitItCompilesBesideTheHolder) {
  CClaim claim;
  ASSERT_EQ(hotstart_cache_claim(cache, key, nullptr, claim.out()), HOTSTART_OK);
  COptions options;
  hotstart_options_new(options.out());
  hotstart_options_set_max_wait(options, 0);
  Child other([&] { EXPECT_EQ(compile(emit_code, options), HOTSTART_OK); });
  EXPECT_TRUE(other.join());
}

TEST_F(CApi, DiscoveredInputsAreCheckedBelowTheCallersRoot) {
  COptions options;
  const auto root = [&](const char* name) {
    hotstart_options_new(options.out());
    hotstart_options_add_root(options, (temp / name).c_str());
    return options.handle;
  };
  CFiles files;
  hotstart_files_new(files.out());
  emit_code(files);
  hotstart_files_depends_on(files, write_file(temp / "a/tile.h", "16").c_str());
  hotstart_files_depends_on_absence(files, (temp / "a/local.h").c_str());
  ASSERT_EQ(hotstart_cache_put(cache, key, files, root("a"), nullptr), HOTSTART_OK);

  write_file(temp / "same/tile.h", "16");
  write_file(temp / "changed/tile.h", "32");
  write_file(temp / "shadowed/tile.h", "16");
  write_file(temp / "shadowed/local.h", "");
  EXPECT_EQ(get(root("same")), HOTSTART_OK);
  EXPECT_EQ(get(root("changed")), HOTSTART_MISS);
  EXPECT_EQ(get(root("shadowed")), HOTSTART_MISS);
  EXPECT_EQ(stats().stale, 2);
}

TEST_F(CApi, AVariantIsAHitOnlyWhileEachOfItsConditionsHolds) {
  CFiles files;
  hotstart_files_new(files.out());
  emit_code(files);
  hotstart_files_depends_on_status(files, (temp / "none").c_str());
  hotstart_files_depends_on_listing(files, write_file(temp / "a/b.h", "").parent_path().c_str());
  hotstart_files_depends_on_variable(files, "TILE");
  hotstart_files_depends_on_value(files, "arch", "sm_90");
  hotstart_files_depends_on_check(files, "size", "n < 8");
  ASSERT_EQ(hotstart_cache_put(cache, key, files, nullptr, nullptr), HOTSTART_OK);

  const auto look = [&](const char* arch, std::size_t size) {
    const auto has_size = [](void* wanted, const hotstart_entry* candidate) {
      const void* data = nullptr;
      std::size_t found = 0;
      hotstart_entry_bytes(candidate, "out", &data, &found);
      return found == *static_cast<std::size_t*>(wanted) ? 1 : 0;
    };
    COptions options;
    hotstart_options_new(options.out());
    hotstart_options_set_value(options, "arch", arch);
    hotstart_options_set_check(options, has_size, &size);
    return get(options);
  };
  EXPECT_EQ(look("sm_90", 4), HOTSTART_OK);
  EXPECT_EQ(look("sm_80", 4), HOTSTART_MISS);
  EXPECT_EQ(look("sm_90", 5), HOTSTART_MISS);
  {
    const Variable set("TILE", "1");
    EXPECT_EQ(look("sm_90", 4), HOTSTART_MISS);
  }
  write_file(temp / "a/c.h", "");
  EXPECT_EQ(look("sm_90", 4), HOTSTART_MISS);
}

TEST_F(CApi, ARejectionIsLoggedAndCounted) {
  std::string logged;
  hotstart_set_log_sink(
      [](void* context, hotstart_log_level level, const char* message) {
        if (level == HOTSTART_LOG_WARNING) *static_cast<std::string*>(context) += message;
      },
      &logged);
  compile(emit_code);
  EXPECT_EQ(hotstart_cache_reject(cache, key, "bad magic"), HOTSTART_OK);
  hotstart_set_log_sink(nullptr, nullptr);
  EXPECT_TRUE(has(logged, "bad magic"));
  EXPECT_EQ(get(), HOTSTART_MISS);
  EXPECT_EQ(stats().rejections, 1);
}

TEST_F(CApi, AnAuditComparesAsTheCompileSays) {
  const auto emit = [](const char* code) {
    return [code](hotstart_files* files) {
      const auto same_start = [](void*, const char*, const void* stored, size_t, const void* fresh,
                                 size_t) { return std::memcmp(stored, fresh, 1) == 0 ? 1 : 0; };
      hotstart_files_compare_with(files, same_start, nullptr);
      return hotstart_files_add_bytes(files, "out", code, 4);
    };
  };
  compile(emit_code);
  reopen("audit=1");
  COptions never;
  hotstart_options_new(never.out());
  hotstart_options_set_audit(never, 0);
  compile(emit("mode"), never);
  compile(emit("cord"));
  EXPECT_EQ(stats().mismatches, 0);
  compile(emit("mode"));
  EXPECT_EQ(text(), "mode");
  EXPECT_EQ(stats().audits, 2);
  EXPECT_EQ(stats().mismatches, 1);
}

TEST_F(CApi, WhyNamesTheFieldThatDiffers) {
  const auto use_flag = [&](const char* flag) {
    hotstart_key_new("kernel", key.out());
    hotstart_key_add_text(key, "flags", flag);
  };
  use_flag("-O2");
  compile(emit_code);
  use_flag("-O3");
  Owned<char, hotstart_text_free> why;
  ASSERT_EQ(hotstart_cache_why(cache, key, nullptr, why.out()), HOTSTART_OK);
  EXPECT_TRUE(has(why.handle, "flags: -O2 -> -O3"));
  EXPECT_EQ(stats().misses, 1);
  EXPECT_TRUE(misuse(hotstart_cache_why(cache, nullptr, nullptr, why.out()), "'key'"));
  EXPECT_EQ(why.handle, nullptr);
}

TEST_F(CApi, StatsFitAnOlderOrANewerProgram) {
  for (int call = 0; call < 3; ++call) compile(emit_code);
  std::array<hotstart_stats, 2> room{};
  std::memset(room.data(), 0xff, sizeof room);
  hotstart_cache_stats(cache, room.data(), offsetof(hotstart_stats, compiles));
  EXPECT_EQ(room[0].hits, 2);
  EXPECT_EQ(room[0].compiles, UINT64_MAX);
  hotstart_cache_stats(cache, room.data(), sizeof room);
  EXPECT_EQ(room[0].compiles, 1);
  EXPECT_EQ(room[1].hits, 0);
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
