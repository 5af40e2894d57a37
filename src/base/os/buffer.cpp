#include "base/os/buffer.hpp"

#include <sys/mman.h>

#include <memory>
#include <new>

#include "base/os/syscall.hpp"

namespace hotstart::os {

Buffer Buffer::allocate(std::size_t size) {
  if (size < kLarge) {
    // Aligned by hand: the allocator's own aligned path skips its fast bins.
    const std::size_t alignment = size < kPageAligned ? 64 : 4096;
    std::size_t space = size + alignment;
    void* const block = ::operator new(space);
    void* data = block;
    return {block, static_cast<char*>(std::align(alignment, size, data, space)), size, Kind::heap};
  }
  void* const pages =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  ::madvise(pages, size, MADV_HUGEPAGE);
  return {pages, static_cast<char*>(pages), size, Kind::pages};
}

Buffer Buffer::map(const Fd& file, std::size_t size) {
  void* pages = nullptr;
  const int result = through_seam(Call::map, "", [&] {
    pages = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
    return pages == MAP_FAILED ? -1 : 0;
  });
  if (result < 0) throw Error(errno, "map");
  return {pages, static_cast<char*>(pages), size, Kind::file};
}

Buffer::~Buffer() {
  if (block_ == nullptr) return;
  if (kind_ == Kind::heap) {
    ::operator delete(block_);
  } else {
    ::munmap(block_, size_);
  }
}

}  // namespace hotstart::os
