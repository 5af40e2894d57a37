#pragma once

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <array>
#include <list>
#include <stdexcept>
#include <string>
#include <utility>

#include "hotstart/jit/orc.hpp"
#include "support/child.hpp"
#include "support/expect.hpp"
#include "support/workspace.hpp"

namespace hotstart::test {

using jit::OrcCompiler;
using llvm::orc::JITTargetMachineBuilder;
using llvm::orc::ThreadSafeModule;

/// What the module's function `f` returned, and how many compiles it took to get it.
using Seen = std::pair<int, std::uint64_t>;
inline Seen compiled(int value) { return {value, 1}; }
inline Seen hit(int value) { return {value, 0}; }

inline std::string returning(int value) {
  return "define i32 @f() { ret i32 " + std::to_string(value) + " }\n";
}

inline constexpr const char* kBadAssembly = R"(
  define i32 @f() {
    call void asm sideeffect "first_nonsense", ""()
    call void asm sideeffect "second_nonsense", ""()
    ret i32 1
  })";

inline void give_llvm_flag(const std::string& flag) {
  const std::array<const char*, 2> words{"jit", flag.c_str()};
  llvm::cl::ParseCommandLineOptions(2, words.data());
}

inline void must(llvm::Error error) {
  if (error) throw std::runtime_error(llvm::toString(std::move(error)));
}

template <class T>
T must(llvm::Expected<T> result) {
  must(result.takeError());
  return std::move(*result);
}

inline std::unique_ptr<llvm::Module> parse(const std::string& text, llvm::LLVMContext& context,
                                           const std::string& path = "kernel.ll") {
  llvm::SMDiagnostic error;
  auto module = llvm::parseAssembly({text, path}, error, context);
  if (!module) throw std::runtime_error(error.getMessage().str());
  return module;
}

inline ThreadSafeModule parse(const std::string& text, const std::string& path = "kernel.ll") {
  auto context = std::make_unique<llvm::LLVMContext>();
  auto module = parse(text, *context, path);
  return {std::move(module), std::move(context)};
}

class OrcFixture : public Workspace {
 protected:
  OrcFixture() {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();
  }

  /// Gives a JIT its compiler.
  virtual OrcCompiler::Creator creator(Cache& cache) = 0;

  /// Through a Cache and a JIT of its own, as a new process would. The symbol `global` is
  /// `*global`.
  Seen run(ThreadSafeModule module, const int* global = nullptr) {
    Cache cache(settings);
    const auto jit = must(llvm::orc::LLJITBuilder()
                              .setJITTargetMachineBuilder(target)
                              .setCompileFunctionCreator(creator(cache))
                              .create());
    jit->getExecutionSession().setErrorReporter(
        [this](llvm::Error error) { reported += llvm::toString(std::move(error)); });
    must(jit->getMainJITDylib().define(llvm::orc::absoluteSymbols(
        {{jit->mangleAndIntern("global"),
          {llvm::orc::ExecutorAddr::fromPtr(global), llvm::JITSymbolFlags::Exported}}})));
    must(jit->addIRModule(std::move(module)));
    must(jit->initialize(jit->getMainJITDylib()));
    return {must(jit->lookup("f")).toPtr<int()>()(), cache.stats().compiles};
  }

  Seen run(const std::string& text, const int* global = nullptr) {
    return run(parse(text), global);
  }

  [[nodiscard]] std::uint64_t entries() const { return Cache(settings).stats().entries; }

  Settings settings{.dir = top / "cache"};
  JITTargetMachineBuilder target = must(JITTargetMachineBuilder::detectHost());
  std::string reported;
};

}  // namespace hotstart::test
