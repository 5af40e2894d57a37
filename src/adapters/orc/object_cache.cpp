#include <llvm/IR/DiagnosticHandler.h>

#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "adapters/orc/keys.hpp"
#include "adapters/orc/object_entry.hpp"
#include "hotstart/detail/mutex.hpp"
#include "hotstart/jit/orc.hpp"

namespace hotstart::jit {
namespace {

/// Runs a function of ObjectCache's, whose only way to report is the module's context.
template <class F>
void or_diagnose(const llvm::Module& module, F body) noexcept {
  try {
    body();
  } catch (const std::exception& error) {
    module.getContext().emitError(error.what());
  } catch (...) {
    module.getContext().emitError("a callback threw an exception of an unknown type");
  }
}

}  // namespace

struct OrcObjectCache::State {
  /// A miss whose object is still to come. Code generation changes a module, so its key is kept.
  struct Miss {
    std::optional<Key> key;  ///< None if the object must not be stored.
    std::optional<Claim> turn;
    std::thread::id thread = std::this_thread::get_id();
  };

  std::optional<Key> key_of(const llvm::Module& module) const {
    // Reading a lazy module in changes nothing that it stands for, and the compile would do it.
    return orc::module_key(cache, machine_key, const_cast<llvm::Module&>(module));
  }

  std::optional<Miss> take_miss(const llvm::Module* module) {
    const std::lock_guard lock(mutex);
    auto node = misses.extract(module);
    return node ? std::optional(std::move(node.mapped())) : std::nullopt;
  }

  /// A thread compiles one module at a time, so it has given up on any that it asked for before.
  std::vector<Claim> take_turns_of_this_thread() {
    std::vector<Claim> turns;
    const std::lock_guard lock(mutex);
    for (auto& [module, miss] : misses) {
      if (miss.turn && miss.thread == std::this_thread::get_id()) {
        turns.push_back(*std::exchange(miss.turn, std::nullopt));
      }
    }
    return turns;
  }

  Cache& cache;
  Key machine_key;
  Options options;
  detail::Mutex mutex{};
  std::map<const llvm::Module*, Miss> misses{};
};

OrcObjectCache::OrcObjectCache(Cache& cache, const llvm::TargetMachine& machine, const Value& extra,
                               Options options)
    : state_(new State{cache, orc::machine_key(machine, nullptr, extra), std::move(options)}) {}

OrcObjectCache::~OrcObjectCache() = default;

std::unique_ptr<llvm::MemoryBuffer> OrcObjectCache::getObject(const llvm::Module* module) {
  std::unique_ptr<llvm::MemoryBuffer> found;
  or_diagnose(*module, [&] {
    state_->take_miss(module);
    state_->take_turns_of_this_thread();
    const std::optional<Key> key = state_->key_of(*module);
    std::optional<Claim> turn;
    if (key) turn = state_->cache.claim(*key, state_->options);
    if (turn && turn->entry()) {
      found = orc::object_of(*turn->entry());
      return;
    }
    const std::lock_guard lock(state_->mutex);
    state_->misses.emplace(module, State::Miss{key, std::move(turn)});
  });
  return found;
}

void OrcObjectCache::notifyObjectCompiled(const llvm::Module* module,
                                          llvm::MemoryBufferRef object) {
  or_diagnose(*module, [&] {
    std::optional<State::Miss> miss = state_->take_miss(module);
    // After an error that a handler took, such as bad assembly, LLVM goes on and emits wrong code.
    if (module->getContext().getDiagHandlerPtr()->HasErrors) return;
    if (miss && miss->turn) {
      miss->turn->publish(orc::files_of(object.getBuffer()));
    } else if (const auto key = miss ? miss->key : state_->key_of(*module)) {
      state_->cache.put(*key, orc::files_of(object.getBuffer()), state_->options);
    }
  });
}

}  // namespace hotstart::jit
