#include "hotstart/jit/object_store.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <sys/stat.h>

#include <list>

#include "adapters/object_store/proteus_import.hpp"
#include "base/encoding/wire.hpp"
#include "support/child.hpp"
#include "support/expect.hpp"
#include "support/workspace.hpp"

namespace hotstart::test {
namespace {

namespace fs = std::filesystem;
using jit::ObjectStore;

class ObjectStoreTest : public Workspace {
 protected:
  /// As a new process would find it.
  std::optional<ObjectStore::Code> find(const Value& hash, const Value& toolchain = "cc",
                                        const Value& target = host()) {
    Cache fresh({.dir = top / "cache"});
    return ObjectStore(fresh, toolchain, target).lookup(hash);
  }

  /// Compiles a function `f` that returns `value`. The name's ending says into what.
  static std::string compile(const std::string& name, int value) {
    shell("echo 'int f(void) { return " + std::to_string(value) + "; }' | cc -x c - -fPIC " +
          (name.ends_with(".so") ? "-shared" : "-c") + " -o " + name);
    return read_file(name);
  }

  static int call(const ObjectStore::Code& code) {
    void* const library = dlopen(code.path().c_str(), RTLD_NOW);
    const int result = reinterpret_cast<int (*)()>(dlsym(library, "f"))();
    dlclose(library);
    return result;
  }

  static std::string bytes(const std::optional<ObjectStore::Code>& code) {
    return code ? std::string(wire::as_text(code->object())) : "a miss";
  }

  Cache cache{{.dir = top / "cache"}};
  ObjectStore store{cache, "cc"};
};

TEST_F(ObjectStoreTest, GivesAnObjectElseALibraryElseNothing) {
  EXPECT_FALSE(find(1));

  compile("f.so", 7);
  store.store_dynamic_library(1, "f.so");
  fs::remove("f.so");
  const auto library = find(1).value();
  EXPECT_TRUE(library.is_dynamic_library());
  EXPECT_EQ(call(library), 7);
  EXPECT_THROW(static_cast<void>(library.object()), UsageError);

  const std::string object = compile("f.o", 7);
  store.store(1, object);
  EXPECT_EQ(bytes(find(1)), object);
  EXPECT_THROW(static_cast<void>(find(1)->path()), UsageError);

  compile("f.so", 7);
  EXPECT_FALSE(store.store_dynamic_library(1, "f.so").is_dynamic_library());
  EXPECT_EQ(bytes(find(1)), object);
}

TEST_F(ObjectStoreTest, ALaterLibraryReplacesAnEarlierOne) {
  for (const int value : {1, 2}) {
    compile("f.so", value);
    store.store_dynamic_library("hash", "f.so");
    EXPECT_EQ(call(find("hash").value()), value);
  }
}

TEST_F(ObjectStoreTest, AnotherHashToolchainOrTargetIsAMiss) {
  store.store(42, "code");
  EXPECT_EQ(bytes(find(std::uint64_t{42})), "code");
  EXPECT_FALSE(find(43));
  EXPECT_FALSE(find("42"));
  EXPECT_FALSE(find(42, "cc 2"));
  EXPECT_FALSE(find(42, "cc", "sm_90"));
}

TEST_F(ObjectStoreTest, TheKeyIsTheDocumentedOne) {
  std::vector<Value> hashes{7, File(write("source", "text"))};
  for (std::size_t size = 0; size < 1100; ++size) hashes.emplace_back(std::string(size, '7'));
  for (const Value& hash : hashes) {
    EXPECT_EQ(store.key(hash),
              Key("object_store", {{"user_hash", hash}, {"target", host()}, {"toolchain", "cc"}}));
  }
}

TEST_F(ObjectStoreTest, ALookupFindsAnyHashAndExplainsItsMissWithTheWholeKey) {
  for (const char* const salt : {"", "pepper"}) {
    Cache own({.dir = top / "cache", .salt = salt});
    ObjectStore salted(own, "cc");
    for (const Value& hash :
         {Value(7), Value(std::string(2000, '7')), Value(File(write("source", "text")))}) {
      EXPECT_FALSE(salted.lookup(hash));
      salted.store(hash, "code");
      EXPECT_EQ(bytes(salted.lookup(hash)), "code");
    }
  }
  Cache plain({.dir = top / "plain"});
  ObjectStore numbered(plain, "cc");
  numbered.store(1, "code");
  EXPECT_FALSE(numbered.lookup(123456));
  numbered.store(123456, "code");
  EXPECT_TRUE(has(plain.why(numbered.key(123456)), "123456"));
}

TEST_F(ObjectStoreTest, PatchingACopyChangesNothingStored) {
  std::vector<std::byte> copy = store.store(1, "address: 0").writable_copy();
  copy.back() = std::byte{'7'};
  EXPECT_EQ(wire::as_text(copy), "address: 7");
  EXPECT_EQ(bytes(store.lookup(1)), "address: 0");
  EXPECT_EQ(bytes(find(1)), "address: 0");
}

TEST_F(ObjectStoreTest, CountsHitsAndAccesses) {
  EXPECT_FALSE(store.lookup(1));
  store.store(1, "code");
  EXPECT_TRUE(store.lookup(1));
  for (int i = 0; i < 3; ++i) store.get_or_compile(2, [] { return std::vector(1, std::byte{1}); });
  EXPECT_EQ(store.stats().hits, 3);
  EXPECT_EQ(store.stats().accesses, 5);
  EXPECT_EQ(store.stats().text(), "ObjectStore hits 3 accesses 5");
}

TEST_F(ObjectStoreTest, EightColdProcessesCompileOnce) {
  SharedCounter ready;
  SharedCounter compiles;
  std::list<Child> children;
  for (int i = 0; i < 8; ++i) {
    children.emplace_back([&] {
      Cache own({.dir = top / "cache"});
      ready.arrive_and_await(8);
      const auto code = ObjectStore(own, "cc").get_or_compile(1, [&](const fs::path& scratch) {
        compiles.add();
        compile(scratch / "f.so", 9);
        return ObjectStore::DynamicLibrary{scratch / "f.so"};
      });
      EXPECT_EQ(call(code), 9);
    });
  }
  for (Child& child : children) EXPECT_TRUE(child.join());
  EXPECT_EQ(compiles.value(), 1);
}

TEST_F(ObjectStoreTest, DamageIsAMissAndIsReplaced) {
  const std::string object = compile("f.o", 1);
  store.store(1, object);
  const std::string name = store.key(1).hex();
  const fs::path file = top / "cache/v1" / name.substr(0, 2) / name;
  std::string damaged = read_file(file);
  damaged[damaged.size() - 100] ^= 1;
  fs::remove(file);
  write_file(file, damaged);
  EXPECT_FALSE(find(1));

  Cache later({.dir = top / "cache"});
  ObjectStore(later, "cc").get_or_compile(1, [&] { return std::string(object); });
  EXPECT_EQ(bytes(find(1)), object);
}

TEST_F(ObjectStoreTest, RejectedCodeIsGone) {
  store.store(1, "code");
  store.reject(1, "the loader said no");
  EXPECT_FALSE(store.lookup(1));
  EXPECT_FALSE(find(1));
}

TEST_F(ObjectStoreTest, MisuseIsNamedAndStoresNothing) {
  EXPECT_TRUE(has(message_of<UsageError>([&] { return ObjectStore(cache, ""); }), "toolchain"));
  EXPECT_TRUE(has(message_of<UsageError>([&] { return ObjectStore(cache, "cc", {}); }), "target"));
  EXPECT_TRUE(has(message_of<UsageError>([&] { store.store(1, ""); }), "no bytes"));
  EXPECT_TRUE(
      has(message_of<UsageError>([&] { store.store_dynamic_library(1, "none.so"); }), "none.so"));
  EXPECT_THROW(store.get_or_compile(1, []() -> std::string { throw std::range_error("bad"); }),
               std::range_error);
  EXPECT_FALSE(find(1));
}

TEST_F(ObjectStoreTest, LivesBesideProteusInItsDirectory) {
  set_variable("PROTEUS_CACHE_DIR", path("named"));
  EXPECT_EQ(ObjectStore::proteus_directory(), path("named"));
  set_variable("PROTEUS_CACHE_DIR", "");
  write(".proteus/0-cache-jit-1.o", "theirs");

  Cache beside({.dir = ObjectStore::proteus_directory(), .max_entries = 1, .memory_size = 0});
  fs::current_path("/");
  ObjectStore ours(beside, "cc");
  EXPECT_FALSE(ours.lookup(1));
  for (int hash = 1; hash < 20; ++hash) ours.store(hash, "ours");
  Cache later({.dir = top / ".proteus"});
  EXPECT_EQ(bytes(ObjectStore(later, "cc").lookup(19)), "ours");
  EXPECT_EQ(read_file(top / ".proteus/0-cache-jit-1.o"), "theirs");
}

class ProteusImportTest : public ObjectStoreTest {
 protected:
  jit::ProteusImport import_as(const jit::ProteusOrigin& origin = {.toolchain = "cc"}) {
    return jit::import_proteus_directory(cache, top / "old", origin);
  }
};

TEST_F(ProteusImportTest, ReadsObjectsAndLibrariesOfAnyRank) {
  const std::string object = compile("f.o", 1);
  const std::string library = compile("f.so", 2);
  write("old/0-cache-jit-18446744073709551615.o", object);
  write("old/17-cache-jit-18446744073709551615.o", object);
  write("old/cache-jit-2.so", library);
  write("old/0-cache-jit-3.so", library);
  write("old/0-cache-jit-3.o", object);
  for (const std::string other : {"notes", "xcache-jit-4.o", "cache-jit-4.o.tmp", "cache-jit-.o",
                                  "cache-jit--4.o", "cache-jit-18446744073709551616.o"}) {
    write("old/" + other, object);
  }
  const auto before = files_below(top / "old");

  const jit::ProteusImport result = import_as();
  EXPECT_EQ(result.imported, 3);
  EXPECT_EQ(result.bytes, (2 * object.size()) + library.size());
  EXPECT_TRUE(result.skipped.empty());
  EXPECT_EQ(bytes(find(UINT64_MAX)), object);
  EXPECT_EQ(call(find(2).value()), 2);
  EXPECT_EQ(bytes(find(3)), object);
  EXPECT_EQ(files_below(top / "old"), before);
}

TEST_F(ProteusImportTest, OnlyAStoreOfTheStatedOriginSeesTheFiles) {
  std::string object = compile("f.o", 1);
  write("old/cache-jit-1.o", object);
  object[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_CUDA);
  write("old/cache-jit-2.o", object);

  const jit::ProteusImport plain = import_as({});
  EXPECT_TRUE(find(1, "proteus"));
  EXPECT_FALSE(find(1, "cc"));
  EXPECT_FALSE(find(2, "proteus"));
  EXPECT_TRUE(has(plain.skipped.at(0).why, "another kind of processor"));

  import_as({.toolchain = "cuda 12", .target = "sm_90"});
  EXPECT_EQ(bytes(find(2, "cuda 12", "sm_90")), object);
  EXPECT_FALSE(find(2, "cuda 12", "sm_80"));
}

TEST_F(ProteusImportTest, AFileThatWasCutShortIsSkipped) {
  std::uint64_t files = 0;
  for (const std::string ending : {".o", ".so"}) {
    const std::string whole = compile("f" + ending, 1);
    for (std::size_t lost = 1; lost <= whole.size(); lost += 1 + (lost / 8)) {
      write("old/cache-jit-" + std::to_string(++files) + ending,
            whole.substr(0, whole.size() - lost));
    }
  }
  write("old/cache-jit-" + std::to_string(++files) + ".o", std::string(4096, '\0'));
  mkfifo(path("old/cache-jit-" + std::to_string(++files) + ".o").c_str(), 0600);

  const jit::ProteusImport result = import_as();
  EXPECT_EQ(result.imported, 0);
  EXPECT_EQ(result.skipped.size(), files);
}

TEST_F(ProteusImportTest, RanksMustAgreeUnlessOneIsDamaged) {
  const std::string object = compile("f.o", 1);
  write("old/0-cache-jit-1.o", object);
  write("old/1-cache-jit-1.o", compile("f.o", 2));
  write("old/0-cache-jit-2.o", object.substr(0, 100));
  write("old/1-cache-jit-2.o", object);

  const jit::ProteusImport result = import_as();
  EXPECT_FALSE(find(1));
  EXPECT_EQ(bytes(find(2)), object);
  ASSERT_EQ(result.skipped.size(), 3);
  EXPECT_TRUE(has(result.skipped[0].why, "differ"));
  EXPECT_TRUE(has(result.skipped[1].why, "ends early"));
}

TEST_F(ProteusImportTest, KeepsWhatTheCacheHas) {
  store.store(1, "verified");
  write("old/cache-jit-1.o", compile("f.o", 1));
  EXPECT_EQ(import_as().present, 1);
  EXPECT_EQ(bytes(find(1)), "verified");
}

TEST_F(ProteusImportTest, ACacheThatTakesNothingIsAnError) {
  write("old/cache-jit-1.o", compile("f.o", 1));
  Cache broken({.dir = write("file", "") + "/cache"});
  EXPECT_THROW(jit::import_proteus_directory(broken, top / "old", {}), Error);
}

TEST_F(ProteusImportTest, ADirectoryWithNoSuchFileIsAnError) {
  write("old/notes", "");
  EXPECT_TRUE(has(message_of<UsageError>([&] { import_as(); }), "holds no file of Proteus's"));
}

}  // namespace
}  // namespace hotstart::test
