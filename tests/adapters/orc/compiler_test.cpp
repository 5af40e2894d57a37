#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/RegAllocRegistry.h>

#include <set>

#include "adapters/orc/fixture.hpp"
#include "adapters/orc/keys.hpp"
#include "support/log_capture.hpp"

namespace hotstart::test {
namespace {

template <class T>
llvm::cl::opt<T>& llvm_flag(const char* name) {
  return *static_cast<llvm::cl::opt<T>*>(llvm::cl::getRegisteredOptions().lookup(name));
}

enum class Mode : std::uint8_t { plain, fast, small };
// NOLINTBEGIN(bugprone-throwing-static-initialization): LLVM's flags are globals.
llvm::cl::opt<Mode> mode("test-mode", llvm::cl::init(Mode::fast),
                         llvm::cl::values(clEnumValN(Mode::plain, "plain", ""),
                                          clEnumValN(Mode::fast, "fast", ""),
                                          clEnumValN(Mode::small, "small", "")));
llvm::cl::opt<std::string> own_log("test-log");
// NOLINTEND(bugprone-throwing-static-initialization)

class OrcCompilerTest : public OrcFixture {
 protected:
  OrcCompiler::Creator creator(Cache& cache) override {
    return OrcCompiler::creator(cache, options);
  }

  /// Makes `action` the first thing that each compile does.
  void before_passes(const std::function<void()>& action) {
    options.extra = "test 1";
    options.transform = [action](llvm::Module&, llvm::TargetMachine&) {
      action();
      return llvm::Error::success();
    };
  }

  /// What the JIT reported for a module that must fail.
  std::string failure(const std::string& text) {
    EXPECT_THROW(run(text), std::runtime_error);
    EXPECT_EQ(entries(), 0);
    return std::exchange(reported, "");
  }

  jit::OrcOptions options;
};

TEST_F(OrcCompilerTest, AHitSkipsOptimizationAndGivesTheOptimizedCode) {
  // True only once the optimizer has inlined the constant.
  const std::string text = R"(
    define internal i1 @is_constant(i32 %x) {
      %known = call i1 @llvm.is.constant.i32(i32 %x)
      ret i1 %known
    }
    define i32 @f() {
      %known = call i1 @is_constant(i32 5)
      %result = zext i1 %known to i32
      ret i32 %result
    })";
  int optimizations = 0;
  before_passes([&] { ++optimizations; });
  EXPECT_EQ(run(text), compiled(1));
  EXPECT_EQ(run(text), hit(1));
  EXPECT_EQ(optimizations, 1);
  options.passes = "";
  EXPECT_EQ(run(text), compiled(0));
}

TEST_F(OrcCompilerTest, EachThingThatDecidesTheCodeIsInTheKey) {
  const std::vector<std::function<void()>> changes{
      [] {},
      [&] { options.passes = "default<O3>"; },
      [&] { options.extra = "test 1"; },
      [&] { before_passes([] {}); },
      [&] { target.setCPU("generic"); },
      [&] { target.setFeatures(""); },
      [&] { target.getTargetTriple().setVendorName("other"); },
      [&] { target.setCodeGenOptLevel(llvm::CodeGenOptLevel::Less); },
      [&] { target.setCodeModel(llvm::CodeModel::Large); },
      [&] { target.getOptions().UnsafeFPMath = true; },
      [&] { target.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Fast; },
      [&] { target.getOptions().MCOptions.MCRelaxAll = true; },
      [] { give_llvm_flag("-unroll-count=3"); },
      [] { give_llvm_flag("-unroll-count=4"); },
      [] { give_llvm_flag("-unroll-runtime=true"); },
      [] { give_llvm_flag("-unroll-runtime=false"); },
      // This one keeps its value in a variable elsewhere.
      [] { give_llvm_flag("-force-vector-width=2"); },
      [] { give_llvm_flag("-force-vector-width=4"); },
      [] { give_llvm_flag("-vector-library=SVML"); },
      [] { give_llvm_flag("-vector-library=Accelerate"); },
      [] { give_llvm_flag("-force-attribute=f:cold"); },
      [] { give_llvm_flag("-force-attribute=f:noinline"); },
      [] { give_llvm_flag("-hot-new-hint-value=1"); },  // It has a parser of its own.
      [] { give_llvm_flag("-hot-new-hint-value=2"); },
      [] { llvm_flag<bool>("enable-loopinterchange") = true; },
      [] { llvm_flag<unsigned>("unroll-max-count") = 5; },
      [] { llvm_flag<unsigned>("unroll-max-upperbound").setInitialValue(3); },
      [] { llvm_flag<unsigned>("unroll-max-upperbound").setInitialValue(0); },
      [] { mode = Mode::plain; },
      [] { mode = Mode::small; },
      [&] { give_llvm_flag("-pgo-test-profile-file=" + write("profile", "1")); },
      [&] { write("profile", "2"); },
  };
  for (std::size_t i = 0; i < changes.size(); ++i) {
    changes[i]();
    EXPECT_EQ(run(returning(1)), compiled(1)) << "change " << i;
    EXPECT_EQ(run(returning(1)), hit(1)) << "change " << i;
  }
}

TEST_F(OrcCompilerTest, AFileThatAPassNamesIsInTheKey) {
  options.passes = "memprof-use<profile-filename=" + write("profile", "1") + ">";
  const auto key_now = [&] {
    return Key("test", {{"it", jit::orc::pipeline_value(options.passes)}});
  };
  const Key before = key_now();
  EXPECT_EQ(key_now(), before);
  write("profile", "2");
  EXPECT_NE(key_now(), before);
}

TEST_F(OrcCompilerTest, NothingIsStoredOnceTheProgramHasPickedARegisterAllocator) {
  using llvm::RegisterRegAlloc;
  const RegisterRegAlloc::FunctionPassCtor basic = llvm::createBasicRegisterAllocator;
  const std::vector<std::function<void()>> picks{
      [&] { RegisterRegAlloc::setDefault(basic); },
      [&] {
        using Flag = llvm::cl::opt<RegisterRegAlloc::FunctionPassCtor, false,
                                   llvm::RegisterPassParser<RegisterRegAlloc>>;
        *static_cast<Flag*>(llvm::cl::getRegisteredOptions().lookup("regalloc")) = basic;
      },
  };
  for (const auto& pick : picks) {
    Child child([&] {
      pick();
      LogCapture log;
      Cache cache(settings);
      llvm::LLVMContext context;
      must((*must(OrcCompiler::create(cache, target)))(*parse(returning(1), context)));
      ASSERT_EQ(log.warnings().size(), 1U);
      EXPECT_TRUE(has(log.warnings()[0], "-regalloc cannot be read"));
    });
    EXPECT_TRUE(child.join());
    EXPECT_EQ(entries(), 0);
  }
}

TEST_F(OrcCompilerTest, AFileThatTheProgramsOwnFlagNamesIsNotInTheKey) {
  give_llvm_flag("-test-log=" + write("log", "1"));
  EXPECT_EQ(run(returning(1)), compiled(1));
  write("log", "2");
  EXPECT_EQ(run(returning(1)), hit(1));
}

TEST_F(OrcCompilerTest, AFlagThatIsGivenAfterTheCompilerWasMadeIsInTheKey) {
  Cache cache(settings);
  const auto compiler = must(OrcCompiler::create(cache, target));
  const auto compiles_so_far = [&] {
    llvm::LLVMContext context;
    must((*compiler)(*parse(returning(1), context)));
    return cache.stats().compiles;
  };
  EXPECT_EQ(compiles_so_far(), 1U);
  EXPECT_EQ(compiles_so_far(), 1U);
  give_llvm_flag("-unroll-threshold=77");
  EXPECT_EQ(compiles_so_far(), 2U);
}

TEST_F(OrcCompilerTest, AnInlinedDefinitionIsStillThereForOtherModules) {
  const std::string text = R"(
    define linkonce_odr i32 @f() { ret i32 4 }
    define i32 @user() { %r = call i32 @f() ret i32 %r })";
  EXPECT_EQ(run(text), compiled(4));
  EXPECT_EQ(run(text), hit(4));
}

TEST_F(OrcCompilerTest, AFailureHasTheWholeLogAndStoresNothing) {
  const std::string log = failure(kBadAssembly);
  EXPECT_TRUE(has(log, "kernel.ll"));
  EXPECT_TRUE(has(log, "first_nonsense"));
  EXPECT_TRUE(has(log, "second_nonsense"));
  EXPECT_TRUE(has(failure("define i32 @f() { %x = add i32 %x, 1 ret i32 %x }"), "their own value"));

  options.passes = "no-such-pass";
  EXPECT_TRUE(has(failure(returning(1)), "no-such-pass"));
  before_passes([] { throw std::range_error("from the transform"); });
  EXPECT_TRUE(has(failure(returning(1)), "from the transform"));
  settings.require_hit = true;
  EXPECT_TRUE(has(failure(returning(1)), "require_hit"));
  EXPECT_TRUE(has(failure(returning(1) + R"(module asm ".incbin \22data\22")"), "require_hit"));
}

TEST_F(OrcCompilerTest, MisuseIsNamed) {
  Cache cache(settings);
  const auto compiler = must(OrcCompiler::create(cache, target));
  EXPECT_TRUE(has(message_of<UsageError>([&] { return compiler->get_or_start({}); }), "no module"));
  EXPECT_TRUE(has(message_of<UsageError>([&] {
                    return compiler->get_or_start(parse(R"(target datalayout = "E-p:16:16")"));
                  }),
                  "data layout"));
  const auto plain = must(llvm::orc::LLJITBuilder().create());
  EXPECT_THROW(static_cast<void>(OrcCompiler::of(plain->getIRCompileLayer())), UsageError);

  before_passes([] {});
  options.extra = {};
  EXPECT_TRUE(has(message_of<std::runtime_error>([&] { run(returning(1)); }), "OrcOptions::extra"));
}

TEST_F(OrcCompilerTest, ABackgroundCompileLetsItsCallerGoOnAndFillsTheCache) {
  SharedCounter caller_went_on;
  before_passes([&] { caller_went_on.await(); });
  Cache cache(settings);
  const auto start = [&](const std::string& text) {
    return must(OrcCompiler::create(cache, target, options))->get_or_start(parse(text));
  };
  target.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);

  const auto cold = start(returning(8));
  EXPECT_EQ(cold.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  caller_went_on.add();
  EXPECT_TRUE(OrcCompiler::object(cold.get())->getBuffer().starts_with("\177ELF"));
  EXPECT_EQ(start(returning(8)).wait_for(std::chrono::seconds(0)), std::future_status::ready);
  EXPECT_EQ(run(returning(8)), hit(8));

  EXPECT_TRUE(has(message_of<jit::CompileError>([&] { start(kBadAssembly).get(); }), "nonsense"));
  write("data", "included bytes");
  const auto uncached = start(R"(module asm ".incbin \22data\22")");
  EXPECT_TRUE(OrcCompiler::object(uncached.get())->getBuffer().contains("included bytes"));
  EXPECT_EQ(entries(), 1);
}

TEST_F(OrcCompilerTest, ALazyJitCachesEachFunctionThatItCalls) {
  const std::string text = R"(
    define internal i32 @g() { ret i32 9 }
    define i32 @never_called() { ret i32 0 }
    define i32 @f() { %r = call i32 @g() ret i32 %r })";
  for (const std::uint64_t compiles : {2, 0}) {
    Cache cache(settings);
    const auto jit =
        must(llvm::orc::LLLazyJITBuilder().setCompileFunctionCreator(creator(cache)).create());
    must(jit->addLazyIRModule(parse(text)));
    EXPECT_EQ(must(jit->lookup("f")).toPtr<int()>()(), 9);
    EXPECT_EQ(cache.stats().compiles, compiles);
  }
}

// Neither calls the other: with threads, LLVM 19 can run a caller before it has linked the callee.
TEST_F(OrcCompilerTest, AJitWithThreadsCachesEachModule) {
  for (const std::uint64_t compiles : {2, 0}) {
    Cache cache(settings);
    const auto jit = must(llvm::orc::LLJITBuilder()
                              .setNumCompileThreads(2)
                              .setCompileFunctionCreator(creator(cache))
                              .create());
    must(jit->addIRModule(parse("define i32 @g() { ret i32 9 }")));
    must(jit->addIRModule(parse("define i32 @f() { ret i32 8 }")));
    EXPECT_EQ(must(jit->lookup("f")).toPtr<int()>()(), 8);
    EXPECT_EQ(must(jit->lookup("g")).toPtr<int()>()(), 9);
    EXPECT_EQ(cache.stats().compiles, compiles);
  }
}

#ifdef HOTSTART_ORC_EXAMPLE
TEST_F(OrcCompilerTest, TheExampleIsRightInProcessesWithOtherAddresses) {
  set_variable("HOTSTART_DIR", path("cache"));
  std::set<std::string> addresses;
  // Started by the loader, a program lies elsewhere even where addresses are not random.
  const std::string loader = "$(ldd /bin/sh | grep -o '/[^ ]*ld-linux[^ ]*') ";
  for (const auto& [prefix, expected] : {std::pair<std::string, std::string>("", "1 compiles"),
                                         {loader, "0 compiles and 0 calls"}}) {
    const std::string said = shell(prefix + "'" HOTSTART_ORC_EXAMPLE "' 10 2");
    EXPECT_TRUE(has(said, "777, after " + expected));
    addresses.insert(said.substr(said.rfind(' ')));
  }
  EXPECT_EQ(addresses.size(), 2);
  EXPECT_TRUE(has(shell("'" HOTSTART_ORC_EXAMPLE "' 10 4"), "1547, after 1 compiles"));
}
#endif

}  // namespace
}  // namespace hotstart::test
