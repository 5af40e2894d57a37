#include <pthread.h>

#include <cstring>
#include <list>
#include <thread>

#include "capi/fixture.hpp"
#include "support/child.hpp"
#include "support/variable.hpp"

namespace hotstart::test {
namespace {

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

TEST_F(CApi, AThreadThatEndsInsideItsCompilePassesTheTurnOn) {
  std::thread([&] { compile([](auto*) -> int { pthread_exit(nullptr); }); }).join();
  EXPECT_EQ(compile(emit_code), HOTSTART_OK);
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

}  // namespace
}  // namespace hotstart::test
