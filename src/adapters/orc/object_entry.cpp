#include "adapters/orc/object_entry.hpp"

#include <utility>

namespace hotstart::jit::orc {
namespace {

constexpr const char* kObjectMember = "object.o";

class EntryBuffer final : public llvm::MemoryBuffer {
 public:
  explicit EntryBuffer(Entry entry) : entry_(std::move(entry)) {
    const std::string_view bytes = entry_.text(kObjectMember);
    init(bytes.begin(), bytes.end(), /*RequiresNullTerminator=*/false);
  }

  [[nodiscard]] llvm::StringRef getBufferIdentifier() const override { return "hotstart-object"; }
  [[nodiscard]] BufferKind getBufferKind() const override { return MemoryBuffer_Malloc; }

 private:
  Entry entry_;
};

}  // namespace

Files files_of(llvm::StringRef object) { return {{kObjectMember, object.str()}}; }

std::unique_ptr<llvm::MemoryBuffer> object_of(const Entry& entry) {
  return std::make_unique<EntryBuffer>(entry);
}

}  // namespace hotstart::jit::orc
