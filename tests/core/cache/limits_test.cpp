// The limits that a supervisor sets on a process that uses the library.

#include <dlfcn.h>
#include <sys/resource.h>

#include <csignal>

#include "base/os/process.hpp"
#include "core/cache/fixture.hpp"

namespace hotstart::test {
namespace {

class Limits : public CacheTest {
 protected:
  template <class Resource>
  static void limit(Resource resource, rlim_t most) {
    const rlimit both{most, most};
    ASSERT_EQ(setrlimit(resource, &both), 0);
  }

  void take_and_drop_paths(const Settings& settings) {
    Child child([&] {
      Cache cache = open(settings);
      limit(RLIMIT_NOFILE, 64);
      for (int round = 0; round < 2; ++round) {
        for (int number = 0; number < 300; ++number) {
          const std::string code = std::to_string(number);
          const Entry entry = cache.get_or_compile(numbered(number), compiler(code));
          ASSERT_EQ(read_file(entry.path("out")), code);
        }
      }
    });
    EXPECT_TRUE(child.join());
  }
};

TEST_F(Limits, NoFileOfOursTripsTheLimitOnSizes) {
  const fs::path source = write_file(temp / "source.c", "int x;");
  faults.advance_clocks(1h);
  const std::string code(3 << 20, 'c');
  for (const rlim_t most : {0, 1, 100, 5000, 1 << 20}) {
    Child child([&] {
      limit(RLIMIT_FSIZE, most);
      Cache cache = open({.remote = "file://" + temp.path().native()});
      for (int number = 0; number < 100; ++number) {
        const Key wanted("kernel", {{"source", File(source)}, {"number", number}, {"most", most}});
        const std::string_view part =
            std::string_view(code).substr(0, number == 0 ? code.size() : 1);
        EXPECT_TRUE(cache.get_or_compile(wanted, compiler(std::string(part))).text("out") == part);
      }
      sigset_t blocked;
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      EXPECT_EQ(sigismember(&blocked, SIGXFSZ), 0);
    });
    EXPECT_TRUE(child.join()) << most;
  }
}

TEST_F(Limits, PathsFromAReadOnlyCacheKeepNoDescriptors) {
  take_and_drop_paths({.readonly = true});
}

TEST_F(Limits, PathsBesideANoexecMountKeepNoDescriptors) {
  faults.pretend_noexec(dir);
  take_and_drop_paths({});
}

TEST_F(Limits, PathsInMemoryKeepNoDescriptors) {
  faults.pretend_noexec("/");
  take_and_drop_paths({});
}

TEST_F(Limits, LibrariesInMemoryThatShareADescriptorsNumberAreLoadedApart) {
  faults.pretend_noexec("/");
  Cache cache = open();
  for (int number = 1; number < 4; ++number) {
    const fs::path source =
        write_file(temp / "n.c", "int number = " + std::to_string(number) + ";");
    ASSERT_EQ(os::run({{"cc", "-shared", "-fPIC", source, "-o", temp / "n.so"}}).status, 0);
    const Entry entry = cache.put(numbered(number), {{"n.so", File(temp / "n.so")}});
    void* const library = dlopen(entry.path("n.so").c_str(), RTLD_NOW);
    ASSERT_NE(library, nullptr);
    EXPECT_EQ(*static_cast<int*>(dlsym(library, "number")), number);
  }
}

}  // namespace
}  // namespace hotstart::test
