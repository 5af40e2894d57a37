#include <llvm/ExecutionEngine/Orc/CompileUtils.h>

#include <exception>
#include <utility>

#include "adapters/orc/compile.hpp"
#include "adapters/orc/keys.hpp"
#include "adapters/orc/object_entry.hpp"
#include "hotstart/detail/unstored.hpp"
#include "hotstart/jit/orc.hpp"

namespace hotstart::jit {
namespace {

/// Runs a function that LLVM's code called, through which no exception may pass.
template <class F>
auto or_error(F body) noexcept -> llvm::Expected<decltype(body())> {
  try {
    return body();
  } catch (const std::exception& error) {
    return llvm::createStringError(std::string(error.what()));
  } catch (...) {
    return llvm::createStringError("a callback threw an exception of an unknown type");
  }
}

}  // namespace

/// Shared with background compiles, which may outlive the OrcCompiler.
struct OrcCompiler::Recipe {
  llvm::orc::JITTargetMachineBuilder target;
  llvm::DataLayout layout;
  OrcOptions options;
  Key machine_key;

  /// First gives the module the target that it leaves open, as the optimizer needs one.
  std::optional<Key> key_of(Cache& cache, llvm::Module& module) const {
    if (module.getTargetTriple().empty()) module.setTargetTriple(target.getTargetTriple().str());
    if (module.getDataLayout().isDefault()) module.setDataLayout(layout);
    if (module.getDataLayout() != layout) {
      throw UsageError("the module " + module.getModuleIdentifier() + " has the data layout " +
                       module.getDataLayoutStr() + ", but its target has " +
                       layout.getStringRepresentation());
    }
    return orc::module_key(cache, machine_key, module);
  }

  Files compile(llvm::Module& module) const {
    return orc::files_of(orc::compile(module, target, options)->getBuffer());
  }
};

OrcCompiler::OrcCompiler(Cache& cache, std::shared_ptr<const Recipe> recipe,
                         const llvm::TargetMachine& machine)
    : IRCompiler(llvm::orc::irManglingOptionsFromTargetOptions(machine.Options)),
      cache_(cache),
      recipe_(std::move(recipe)) {}

llvm::Expected<std::unique_ptr<OrcCompiler>> OrcCompiler::create(
    Cache& cache, llvm::orc::JITTargetMachineBuilder target, OrcOptions options) {
  auto created = target.createTargetMachine();
  if (!created) return created.takeError();
  const llvm::TargetMachine& machine = **created;
  return or_error([&] {
    if (options.transform && options.extra == Value()) {
      throw UsageError(
          "OrcOptions::transform needs OrcOptions::extra to name its version, or the code of "
          "another transform could be taken for its own");
    }
    Key key = orc::machine_key(machine, orc::pipeline_value(options.passes), options.extra)
                  .with("transform", static_cast<bool>(options.transform));
    auto recipe = std::make_shared<const Recipe>(
        Recipe{std::move(target), machine.createDataLayout(), std::move(options), std::move(key)});
    return std::unique_ptr<OrcCompiler>(new OrcCompiler(cache, std::move(recipe), machine));
  });
}

OrcCompiler::Creator OrcCompiler::creator(Cache& cache, OrcOptions options) {
  return [&cache, options = std::move(options)](llvm::orc::JITTargetMachineBuilder target) {
    return create(cache, std::move(target), options);
  };
}

OrcCompiler& OrcCompiler::of(llvm::orc::IRCompileLayer& layer) {
  auto* const ours = dynamic_cast<OrcCompiler*>(&layer.getCompiler());
  if (ours == nullptr) {
    throw UsageError("the layer's compiler is not an OrcCompiler; see OrcCompiler::creator");
  }
  return *ours;
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> OrcCompiler::operator()(llvm::Module& module) {
  return or_error([&] {
    const std::optional<Key> key = recipe_->key_of(cache_, module);
    if (!key) return orc::compile(module, recipe_->target, recipe_->options);
    return object(cache_.get_or_compile(
        *key, [&] { return recipe_->compile(module); }, recipe_->options.call));
  });
}

std::shared_future<Entry> OrcCompiler::get_or_start(llvm::orc::ThreadSafeModule module) {
  if (!module) throw UsageError("get_or_start was given no module");
  const std::optional<Key> key =
      module.withModuleDo([&](llvm::Module& locked) { return recipe_->key_of(cache_, locked); });
  const auto compile = [recipe = recipe_,
                        kept = std::make_shared<llvm::orc::ThreadSafeModule>(std::move(module))] {
    // Freed before the future is ready, after which the program may shut LLVM down.
    llvm::orc::ThreadSafeModule taken = std::move(*kept);
    return taken.withModuleDo([&](llvm::Module& locked) { return recipe->compile(locked); });
  };
  if (key) return cache_.get_or_start(*key, compile, recipe_->options.call);
  return std::async(std::launch::async,
                    [compile] { return detail::unstored_entry(Key("orc"), compile()); });
}

std::unique_ptr<llvm::MemoryBuffer> OrcCompiler::object(const Entry& entry) {
  return orc::object_of(entry);
}

}  // namespace hotstart::jit
