// Specializes a function on run-time constants, and runs the generic one until the code is ready.
// The code reads a global of the host's, which has another address in each run. A second run
// compiles nothing, and needs no fallback.

#include <llvm/AsmParser/Parser.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <chrono>
#include <hotstart/jit/orc.hpp>
#include <iostream>
#include <string>

using hotstart::jit::OrcCompiler;

namespace {

long offset = 0;

/// offset + the sum of scale * i * i, for i from 1 to count.
long generic(long count, long scale) {
  long sum = offset;
  for (long i = 1; i <= count; ++i) sum += scale * i * i;
  return sum;
}

constexpr const char* kGeneric = R"(
  @offset = external global i64

  define internal i64 @generic(i64 %count, i64 %scale) {
  entry:
    %first = load i64, ptr @offset
    br label %loop
  loop:
    %i = phi i64 [1, %entry], [%next, %loop]
    %sum = phi i64 [%first, %entry], [%total, %loop]
    %square = mul i64 %i, %i
    %term = mul i64 %square, %scale
    %total = add i64 %sum, %term
    %next = add i64 %i, 1
    %more = icmp sle i64 %next, %count
    br i1 %more, label %loop, label %done
  done:
    ret i64 %total
  })";

/// The constants are in the module, and so in the key. The host's global is there by name alone.
llvm::orc::ThreadSafeModule specialize(long count, long scale) {
  const std::string call = "define i64 @specialized() { %r = call i64 @generic(i64 " +
                           std::to_string(count) + ", i64 " + std::to_string(scale) +
                           ") ret i64 %r }";
  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic error;
  auto module = llvm::parseAssemblyString(kGeneric + call, error, *context);
  return {std::move(module), std::move(context)};
}

}  // namespace

int main(int argc, char** argv) {
  const long count = argc > 1 ? std::stol(argv[1]) : 1000;
  const long scale = argc > 2 ? std::stol(argv[2]) : 3;
  const llvm::ExitOnError check;
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();

  hotstart::Cache cache;
  const auto jit = check(
      llvm::orc::LLJITBuilder().setCompileFunctionCreator(OrcCompiler::creator(cache)).create());
  check(jit->getMainJITDylib().define(llvm::orc::absoluteSymbols(
      {{jit->mangleAndIntern("offset"),
        {llvm::orc::ExecutorAddr::fromPtr(&offset), llvm::JITSymbolFlags::Exported}}})));

  // Without a fallback, this would be jit->addIRModule(specialize(count, scale)).
  const auto code =
      OrcCompiler::of(jit->getIRCompileLayer()).get_or_start(specialize(count, scale));
  long fallbacks = 0;
  for (; code.wait_for(std::chrono::seconds(0)) != std::future_status::ready; ++fallbacks) {
    offset = generic(count, scale) % 1000;
  }
  check(jit->addObjectFile(OrcCompiler::object(code.get())));
  const auto specialized = check(jit->lookup("specialized")).toPtr<long()>();

  offset = 7;
  std::cout << specialized() << ", after " << cache.stats().compiles << " compiles and "
            << fallbacks << " calls of the fallback, with the global at " << &offset << '\n';
  return specialized() == generic(count, scale) ? 0 : 1;
}
