#pragma once

// An object file as an entry, and back.

#include <llvm/Support/MemoryBuffer.h>

#include <memory>

#include "hotstart/entry.hpp"
#include "hotstart/files.hpp"

namespace hotstart::jit::orc {

Files files_of(llvm::StringRef object);

/// The buffer holds the entry, and shares its bytes.
std::unique_ptr<llvm::MemoryBuffer> object_of(const Entry& entry);

}  // namespace hotstart::jit::orc
