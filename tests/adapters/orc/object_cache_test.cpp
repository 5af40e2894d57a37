#include <llvm/ExecutionEngine/MCJIT.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IRReader/IRReader.h>

#include "adapters/orc/fixture.hpp"
#include "support/log_capture.hpp"

namespace hotstart::test {
namespace {

using jit::OrcObjectCache;

class OrcObjectCacheTest : public OrcFixture {
 protected:
  /// Keeps the process from ending at the context's first error.
  void collect_errors() {
    context.setDiagnosticHandlerCallBack(
        [](const llvm::DiagnosticInfo* info, void* count) {
          if (info->getSeverity() == llvm::DS_Error) ++*static_cast<int*>(count);
        },
        &errors);
  }

  std::unique_ptr<llvm::Module> module_of(const std::string& text) {
    auto module = parse(text, context);
    module->setDataLayout(machine->createDataLayout());
    return module;
  }

  OrcCompiler::Creator creator(Cache& /*cache*/) override { return {}; }

  llvm::LLVMContext context;
  int errors = 0;
  std::unique_ptr<llvm::TargetMachine> machine = must(target.createTargetMachine());
};

TEST_F(OrcObjectCacheTest, CodeThatLlvmEmitsAfterAnErrorIsNotStored) {
  collect_errors();
  Cache cache(settings);
  OrcObjectCache objects(cache, *machine);
  must(llvm::orc::SimpleCompiler(*machine, &objects)(*module_of(kBadAssembly)));
  EXPECT_EQ(errors, 2);
  EXPECT_EQ(entries(), 0);
}

TEST_F(OrcObjectCacheTest, AMissUnderRequireHitIsADiagnostic) {
  collect_errors();
  settings.require_hit = true;
  Cache cache(settings);
  EXPECT_EQ(OrcObjectCache(cache, *machine).getObject(module_of(returning(1)).get()), nullptr);
  EXPECT_EQ(errors, 1);
}

TEST_F(OrcObjectCacheTest, ATurnThatIsNotUsedPassesOnAndALateObjectIsStillStored) {
  Cache cache(settings);
  OrcObjectCache objects(cache, *machine);
  const auto first = module_of(returning(1));
  const auto second = module_of(returning(2));
  EXPECT_EQ(objects.getObject(first.get()), nullptr);
  EXPECT_EQ(objects.getObject(second.get()), nullptr);
  Child other([&] {
    Cache own(settings);
    const Options no_wait{.on_wait = [] { _exit(1); }};
    EXPECT_EQ(OrcObjectCache(own, *machine, {}, no_wait).getObject(first.get()), nullptr);
  });
  EXPECT_TRUE(other.join());

  objects.notifyObjectCompiled(first.get(), {"one", ""});
  objects.notifyObjectCompiled(second.get(), {"two", ""});
  EXPECT_EQ(objects.getObject(first.get())->getBuffer(), "one");
  EXPECT_EQ(objects.getObject(second.get())->getBuffer(), "two");
}

TEST_F(OrcObjectCacheTest, WorksWithMcjit) {
  for (const std::uint64_t compiles : {1, 0}) {
    Cache cache(settings);
    const std::unique_ptr<llvm::ExecutionEngine> engine(
        llvm::EngineBuilder(parse(returning(4), context)).create());
    OrcObjectCache objects(cache, *engine->getTargetMachine());
    engine->setObjectCache(&objects);
    EXPECT_EQ(reinterpret_cast<int (*)()>(engine->getFunctionAddress("f"))(), 4);
    EXPECT_EQ(cache.stats().compiles, compiles);
  }
}

/// What holds for both ways into the cache.
class OrcContract : public OrcFixture, public ::testing::WithParamInterface<bool> {
 protected:
  OrcCompiler::Creator creator(Cache& cache) override {
    if (GetParam()) return OrcCompiler::creator(cache);
    return [this, &cache](JITTargetMachineBuilder chosen) {
      auto& objects = object_caches_.emplace_back(cache, *must(chosen.createTargetMachine()));
      return std::make_unique<llvm::orc::ConcurrentIRCompiler>(std::move(chosen), &objects);
    };
  }

 private:
  std::list<OrcObjectCache> object_caches_;
};

INSTANTIATE_TEST_SUITE_P(, OrcContract, ::testing::Bool(),
                         [](const auto& way) { return way.param ? "Compiler" : "ObjectCache"; });

TEST_P(OrcContract, AChangedSourceIsAMissAndAChangedPathIsNot) {
  EXPECT_EQ(run(parse(returning(1), "/home/a/kernel.ll")), compiled(1));
  EXPECT_EQ(run(parse(returning(2), "/home/a/kernel.ll")), compiled(2));
  EXPECT_EQ(run(parse(returning(1), "/scratch/b/other.ll")), hit(1));
  EXPECT_EQ(run(parse(returning(2), "two\nlines")), hit(2));
}

TEST_P(OrcContract, BodiesThatAreNotReadInYetAreInTheKey) {
  for (const int value : {1, 2}) {
    write("kernel.ll", returning(value));
    shell("clang-19 -c -emit-llvm kernel.ll -o kernel.bc");
    auto context = std::make_unique<llvm::LLVMContext>();
    llvm::SMDiagnostic error;
    auto module = llvm::getLazyIRFileModule("kernel.bc", error, *context);
    ASSERT_FALSE(module->isMaterialized());
    EXPECT_EQ(run({std::move(module), std::move(context)}), compiled(value));
  }
}

TEST_P(OrcContract, WhatTheContextHasSeenBeforeIsNotInTheKey) {
  EXPECT_EQ(run(returning(1)), compiled(1));
  ThreadSafeModule module = parse(returning(1));
  module.getContext().getContext()->getMDKindID("from.an.earlier.module");
  EXPECT_EQ(run(std::move(module)), hit(1));
}

TEST_P(OrcContract, CachedCodeIsLinkedAgainstThisRunsGlobals) {
  const std::string text = R"(
    @global = external global i32
    define i32 @f() { %value = load i32, ptr @global ret i32 %value })";
  static const int in_program = 11;
  const int on_stack = 22;
  EXPECT_EQ(run(text, &in_program), compiled(11));
  EXPECT_EQ(run(text, &on_stack), hit(22));
}

TEST_P(OrcContract, EachRunStartsWithFreshDataAndRunsItsConstructors) {
  const std::string text = R"(
    @count = global i32 40
    @llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 0, ptr @add, ptr null}]
    define internal void @add() { %old = atomicrmw add ptr @count, i32 1 seq_cst ret void }
    define i32 @f() { call void @add() %value = load i32, ptr @count ret i32 %value })";
  EXPECT_EQ(run(text), compiled(42));
  EXPECT_EQ(run(text), hit(42));
}

TEST_P(OrcContract, AssemblyThatReadsAFileIsNeverStale) {
  for (const std::string line :
       {R"(.incbin \22data\22)", R"(.macro read name\0A.incbin \22\\name\22\0A.endm\0Aread data)",
        R"(.irp name, data\0A.INCBIN /**/ \22\\name\22\0A.endr)"}) {
    const std::string text = "module asm \".section .rodata; bytes: ; " + line + R"("
      @bytes = external hidden constant i8
      define i32 @f() { %byte = load i8, ptr @bytes %value = zext i8 %byte to i32 ret i32 %value })";
    for (const char* const content : {"a", "b"}) {
      write("data", content);
      EXPECT_EQ(run(text).first, *content) << line;
    }
  }
}

TEST_P(OrcContract, NothingIsStoredUnderAFlagWhoseValueCannotBeRead) {
  // A pointer to a function, a class of LLVM's own, and a class with no type information.
  for (const std::string flag :
       {"-misched=default", "-pass-remarks=nothing", "-polly-scheduling=dynamic"}) {
    Child child([&] {
      give_llvm_flag(flag);
      LogCapture log;
      Cache cache(settings);
      const auto compiler = must(creator(cache)(target));
      llvm::LLVMContext context;
      const auto compile = [&] {
        const auto module = parse(returning(1), context);
        module->setDataLayout(must(target.getDefaultDataLayoutForTarget()));
        return must((*compiler)(*module));
      };
      EXPECT_TRUE(compile()->getBuffer().starts_with("\177ELF"));
      EXPECT_TRUE(compile()->getBuffer().starts_with("\177ELF"));
      ASSERT_EQ(log.warnings().size(), 1U);
      EXPECT_TRUE(has(log.warnings()[0], flag.substr(0, flag.find('=')) + " cannot be read"));
    });
    EXPECT_TRUE(child.join()) << flag;
    EXPECT_EQ(entries(), 0) << flag;
  }
}

TEST_P(OrcContract, DamageCostsOneCompile) {
  EXPECT_EQ(run(returning(3)), compiled(3));
  for (const auto& file : files_below(top / "cache/v1")) {
    if (file.filename().native().size() != 64) continue;
    std::string damaged = read_file(file);
    damaged[damaged.size() - 100] ^= 1;
    std::filesystem::remove(file);
    write_file(file, damaged);
  }
  EXPECT_EQ(run(returning(3)), compiled(3));
  EXPECT_EQ(run(returning(3)), hit(3));
}

TEST_P(OrcContract, ACacheThatCannotBeWrittenFailsNothing) {
  settings.dir = write("file", "") + "/cache";
  EXPECT_EQ(run(returning(5)), compiled(5));
}

TEST_P(OrcContract, EightColdProcessesCompileOnce) {
  SharedCounter ready;
  SharedCounter compiles;
  std::list<Child> children;
  for (int i = 0; i < 8; ++i) {
    children.emplace_back([&] {
      ready.arrive_and_await(8);
      const auto [value, count] = run(returning(6));
      EXPECT_EQ(value, 6);
      if (count > 0) compiles.add();
    });
  }
  for (Child& child : children) EXPECT_TRUE(child.join());
  EXPECT_EQ(compiles.value(), 1);
}

}  // namespace
}  // namespace hotstart::test
