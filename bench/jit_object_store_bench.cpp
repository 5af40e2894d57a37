// A verified disk hit of an ObjectStore, key and all, against a bare read of the same object.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <stdexcept>

#include "base/encoding/checksum.hpp"
#include "base/os/file.hpp"
#include "base/os/scratch.hpp"
#include "hotstart/jit/object_store.hpp"
#include "report.hpp"

namespace hotstart::bench {
namespace {

/// The peer has its path ready, and a buffer that it reuses.
void read_bare(const std::filesystem::path& path, std::string& buffer) {
  const os::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (fstat(file.get(), &status) != 0 ||
      read(file.get(), buffer.data(), status.st_size) != std::ssize(buffer)) {
    throw std::runtime_error("cannot read the peer's file");
  }
  keep(checksum(buffer));
}

void object_hits(const std::filesystem::path& root) {
  Cache cache({.dir = root / "hits", .memory_size = 0});
  jit::ObjectStore store(cache, "bench 1.0, LLVM 19.1.7");
  for (const std::size_t kibibytes : {4, 64, 1024}) {
    std::mt19937_64 random(kibibytes);
    std::string buffer(kibibytes << 10, '\0');
    for (char& byte : buffer) byte = static_cast<char>(random());
    const std::uint64_t hash = random();
    const std::filesystem::path bare = root / "bare/v1/00" / store.key(hash).hex();
    std::filesystem::create_directories(bare.parent_path());
    os::create_exclusive(bare, 0600).write_at(0, buffer);
    store.store(hash, buffer);

    const auto [ours, theirs] = best_times(
        200, std::min<std::size_t>((8 << 10) / kibibytes, 200),
        [&] { keep(store.lookup(hash).value().object().data()); },
        [&] { read_bare(bare, buffer); });
    report({fmt::format("ObjectStore disk hit, {} KiB", kibibytes), "us", ours / 1e3,
            "open, read and XXH3", theirs / 1e3, 1.3});
  }
}

}  // namespace
}  // namespace hotstart::bench

int main() {
  // /var/tmp is a disk where /tmp may be memory.
  const hotstart::os::ScratchDirectory root({"/var/tmp"});
  hotstart::bench::object_hits(root.path());
}
