#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include <optional>
#include <string>

#include "hotstart/cache.hpp"

namespace hotstart::jit::orc {

/// With the content of each file that a pass's parameter names.
Value pipeline_value(const std::string& passes);

/// All that decides what `machine` generates, but for what `module_key` adds. `passes` is none if
/// the caller optimizes the module itself.
Key machine_key(const llvm::TargetMachine& machine, const Value& passes, const Value& extra);

/// `machine` with LLVM's global flags as they are now, and the module's content, which is read in
/// first if it is lazy. Nothing if the code depends on more than a key can hold, which is then
/// reported to `cache`.
std::optional<Key> module_key(Cache& cache, const Key& machine, llvm::Module& module);

}  // namespace hotstart::jit::orc
