#include "adapters/orc/compile.hpp"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Verifier.h>

#include <string>
#include <utility>

namespace hotstart::jit::orc {
namespace {

/// Takes a context's errors while it lives, since LLVM's default is to end the process at the first
/// one. Warnings and remarks go where they went before.
class CompileLog {
 public:
  explicit CompileLog(llvm::LLVMContext& context)
      : context_(context), previous_(context.getDiagnosticHandler()) {
    context_.setDiagnosticHandler(std::make_unique<Handler>(*this));
  }
  CompileLog(const CompileLog&) = delete;
  CompileLog& operator=(const CompileLog&) = delete;
  ~CompileLog() { context_.setDiagnosticHandler(std::move(previous_)); }

  void add(llvm::Error error) {
    if (!error) return;
    text_ += llvm::toString(std::move(error)) + '\n';
    failed_ = true;
  }

  void throw_if_failed(const llvm::Module& module) const {
    if (failed_) throw CompileError("LLVM cannot compile " + module.getModuleIdentifier(), text_);
  }

 private:
  struct Handler : llvm::DiagnosticHandler {
    explicit Handler(CompileLog& owner) : log(owner) {}

    bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
      if (info.getSeverity() == llvm::DS_Error || info.getSeverity() == llvm::DS_Warning) {
        llvm::raw_string_ostream stream(log.text_);
        llvm::DiagnosticPrinterRawOStream printer(stream);
        stream << llvm::LLVMContext::getDiagnosticMessagePrefix(info.getSeverity()) << ": ";
        info.print(printer);
        stream << '\n';
      }
      if (info.getSeverity() != llvm::DS_Error) return log.previous_->handleDiagnostics(info);
      log.failed_ = true;
      return true;
    }

    [[nodiscard]] bool isAnalysisRemarkEnabled(llvm::StringRef pass) const override {
      return log.previous_->isAnalysisRemarkEnabled(pass);
    }
    [[nodiscard]] bool isMissedOptRemarkEnabled(llvm::StringRef pass) const override {
      return log.previous_->isMissedOptRemarkEnabled(pass);
    }
    [[nodiscard]] bool isPassedOptRemarkEnabled(llvm::StringRef pass) const override {
      return log.previous_->isPassedOptRemarkEnabled(pass);
    }
    [[nodiscard]] bool isAnyRemarkEnabled() const override {
      return log.previous_->isAnyRemarkEnabled();
    }

    CompileLog& log;
  };

  llvm::LLVMContext& context_;
  std::unique_ptr<llvm::DiagnosticHandler> previous_;
  std::string text_;
  bool failed_ = false;
};

llvm::Error verify(const llvm::Module& module) {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (!llvm::verifyModule(module, &stream)) return llvm::Error::success();
  return llvm::createStringError(faults);
}

/// ORC has promised every definition of the module to its users, while the optimizer may drop a
/// `linkonce` one that it has inlined. A `weak` one is the same to the linker, and stays.
void keep_definitions(llvm::Module& module) {
  for (llvm::GlobalValue& value : module.global_values()) {
    if (!value.hasLinkOnceLinkage()) continue;
    value.setLinkage(llvm::GlobalValue::getWeakLinkage(value.hasLinkOnceODRLinkage()));
  }
}

/// Through LLVM's C interface, as PassBuilder.h would triple the time to build this file.
llvm::Error run_passes(llvm::Module& module, llvm::TargetMachine& machine,
                       const std::string& passes) {
  if (passes.empty()) return llvm::Error::success();
  LLVMPassBuilderOptionsRef defaults = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), passes.c_str(),
                                     reinterpret_cast<LLVMTargetMachineRef>(&machine), defaults);
  LLVMDisposePassBuilderOptions(defaults);
  return llvm::unwrap(error);
}

}  // namespace

std::unique_ptr<llvm::MemoryBuffer> compile(llvm::Module& module,
                                            llvm::orc::JITTargetMachineBuilder target,
                                            const OrcOptions& options) {
  CompileLog log(module.getContext());
  const auto step = [&](llvm::Error error) {
    log.add(std::move(error));
    log.throw_if_failed(module);
  };

  // One of its own, since a compile changes the machine's options.
  std::unique_ptr<llvm::TargetMachine> machine;
  step(target.createTargetMachine().moveInto(machine));
  step(verify(module));
  keep_definitions(module);
  if (options.transform) {
    step(options.transform(module, *machine));
    step(verify(module));
  }
  step(run_passes(module, *machine, options.passes));
  std::unique_ptr<llvm::MemoryBuffer> object;
  step(llvm::orc::SimpleCompiler(*machine)(module).moveInto(object));
  return object;
}

}  // namespace hotstart::jit::orc
