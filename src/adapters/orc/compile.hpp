#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>

#include <memory>

#include "hotstart/jit/orc.hpp"

namespace hotstart::jit::orc {

/// Verifies and optimizes `module`, and returns its object file. Throws CompileError.
std::unique_ptr<llvm::MemoryBuffer> compile(llvm::Module& module,
                                            llvm::orc::JITTargetMachineBuilder target,
                                            const OrcOptions& options);

}  // namespace hotstart::jit::orc
