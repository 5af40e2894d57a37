#pragma once

// The adapter for LLVM's ORC JIT, in the component hotstart::orc. LLVM is built without exceptions,
// so a function here that LLVM calls throws none.

#include <llvm/ExecutionEngine/ObjectCache.h>
#include <llvm/ExecutionEngine/Orc/IRCompileLayer.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>

#include <functional>
#include <future>
#include <memory>
#include <string>

#include "hotstart/cache.hpp"
#include "hotstart/detail/export.hpp"
#include "hotstart/jit/compile_error.hpp"

// Under -fvisibility=hidden, g++ takes the bases below for hidden, though libLLVM exports them.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wattributes"

namespace hotstart::jit {

/// What an OrcCompiler does to a module before it generates code.
struct OrcOptions {
  /// As for `opt -passes=`. Empty runs none.
  std::string passes = "default<O2>";
  /// The caller's own passes, which run first, on a miss alone and maybe on several threads at
  /// once. Their result must follow from the module and `extra`, and so hold no address of this
  /// run.
  std::function<llvm::Error(llvm::Module&, llvm::TargetMachine&)> transform{};
  /// Whatever else decides the code. It is required with `transform`, to name its version.
  Value extra{};
  Options call{};
};

/// The compiler of an IRCompileLayer. It optimizes a module and generates its code once across
/// threads and processes. A hit does neither, and is linked against this run's symbols.
///
///     auto jit = llvm::orc::LLJITBuilder()
///                    .setCompileFunctionCreator(hotstart::jit::OrcCompiler::creator(cache))
///                    .create();
///
/// It is thread-safe. The Cache must outlive it.
class HOTSTART_API OrcCompiler final : public llvm::orc::IRCompileLayer::IRCompiler {
 public:
  using Creator = std::function<llvm::Expected<std::unique_ptr<IRCompiler>>(
      llvm::orc::JITTargetMachineBuilder)>;

  static llvm::Expected<std::unique_ptr<OrcCompiler>> create(
      Cache& cache, llvm::orc::JITTargetMachineBuilder target, OrcOptions options = {});

  /// For LLJITBuilder::setCompileFunctionCreator.
  [[nodiscard]] static Creator creator(Cache& cache, OrcOptions options = {});

  /// The compiler of a layer that was given one, such as `jit.getIRCompileLayer()`. Throws
  /// UsageError if it has another.
  [[nodiscard]] static OrcCompiler& of(llvm::orc::IRCompileLayer& layer);

  /// The module's object file. A failure has all of LLVM's messages, and stores nothing.
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> operator()(llvm::Module& module) override;

  /// Compiles on a thread of its own, for callers that run a fallback meanwhile. On a hit the
  /// future is ready at once. It gives a CompileError if the compile fails.
  [[nodiscard]] std::shared_future<Entry> get_or_start(llvm::orc::ThreadSafeModule module);

  /// The object file in such an entry, for LLJIT::addObjectFile. Nothing is copied.
  [[nodiscard]] static std::unique_ptr<llvm::MemoryBuffer> object(const Entry& entry);

 private:
  struct Recipe;

  OrcCompiler(Cache& cache, std::shared_ptr<const Recipe> recipe,
              const llvm::TargetMachine& machine);

  Cache& cache_;
  std::shared_ptr<const Recipe> recipe_;
};

/// An llvm::ObjectCache, for a JIT that has a compiler of its own, such as SimpleCompiler or MCJIT.
/// A hit skips code generation, but not the optimization before it.
///
/// A miss of `getObject` takes the turn to compile, and other threads and processes wait for the
/// `notifyObjectCompiled` that follows. Without one, the turn passes on at that thread's next
/// `getObject`, or when this is destroyed. It is thread-safe. The Cache must outlive it.
class HOTSTART_API OrcObjectCache final : public llvm::ObjectCache {
 public:
  /// `machine` must be set up as the one that compiles is. `extra` is as in OrcOptions.
  OrcObjectCache(Cache& cache, const llvm::TargetMachine& machine, const Value& extra = {},
                 Options options = {});
  ~OrcObjectCache() override;

  /// It has no way to return an error, such as a miss under `require_hit`, and so reports one to
  /// the diagnostic handler of the module's context.
  std::unique_ptr<llvm::MemoryBuffer> getObject(const llvm::Module* module) override;
  void notifyObjectCompiled(const llvm::Module* module, llvm::MemoryBufferRef object) override;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace hotstart::jit

#pragma GCC diagnostic pop
