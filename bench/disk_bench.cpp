// The disk tier: hits against a bare read, cost against size, racing processes, and heap use.

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <random>
#include <stdexcept>
#include <thread>

#include "base/encoding/checksum.hpp"
#include "base/os/scratch.hpp"
#include "hotstart/cache.hpp"
#include "report.hpp"

namespace hotstart::bench {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

Key numbered(std::size_t number) { return Key("kernel", {{"number", number}, {"host", host()}}); }

std::string noise(std::size_t size) {
  std::mt19937_64 random(size);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

double seconds_since(os::Duration start) {
  return std::chrono::duration<double>(os::monotonic_now() - start).count();
}

/// Calls `use` with a descriptor and the file's size, with no check beyond what a bare reader
/// makes.
template <class F>
void with_open_file(const fs::path& path, F use) {
  const os::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  require(fstat(file.get(), &status) == 0, "cannot open the peer's file");
  use(file.get(), static_cast<std::size_t>(status.st_size));
}

// The peer reads the payload alone, from a path of the same depth, into a buffer that it reuses.
void hits(const fs::path& root) {
  Cache cache({.dir = root / "hits", .memory_size = 0});
  for (const auto& [label, size] : {std::pair("4 KiB", std::size_t{4} << 10),
                                    {"64 KiB", 64 << 10},
                                    {"1 MiB", 1 << 20},
                                    {"64 MiB", 64 << 20}}) {
    const Key key = numbered(size);
    const fs::path bare = root / "bare/v1/00" / key.hex();
    std::string buffer = noise(size);
    fs::create_directories(bare.parent_path());
    os::create_exclusive(bare, 0600).write_at(0, buffer);
    cache.put(key, {{"out", File(bare)}});

    const bool mapped = size > (1 << 20);
    const auto peer = [&](int fd, std::size_t length) {
      if (!mapped) {
        require(read(fd, buffer.data(), length) == std::ssize(buffer), "short read");
        return keep(checksum(buffer));
      }
      void* const pages = mmap(nullptr, length, PROT_READ, MAP_SHARED, fd, 0);
      keep(checksum({static_cast<const char*>(pages), length}));
      munmap(pages, length);
    };
    const auto [ours, theirs] = best_times(
        25, std::clamp<std::size_t>((64 << 20) / size, 3, 2000),
        [&] { keep(cache.get(key).value()["out"].data()); }, [&] { with_open_file(bare, peer); });
    report({fmt::format("Verified disk hit, {}", label), "us", ours / 1e3,
            mapped ? "open, mmap and XXH3" : "open, read and XXH3", theirs / 1e3,
            mapped ? 1.2 : 1.3});
  }
}

void checksums() {
  const std::string bytes = noise(256 << 10);
  const auto [time] = best_times(25, 200, [&] { keep(checksum(bytes)); });
  const double gigabytes = static_cast<double>(bytes.size()) / 1e9;
  report({"Checksum of 1 GB, in cached blocks", "ms", time / 1e6 / gigabytes, "20 GB/s", 50, 1.0});
}

class FullCache {
 public:
  FullCache(const fs::path& dir, std::size_t entries)
      : settings_{.dir = dir, .max_entries = entries, .memory_size = 0}, cache_(settings_) {
    while (next_ < entries + 1000) put();
    require(cache_.stats().entries == entries, "the cache is not full");
  }

  void put() { cache_.put(numbered(next_++), files_); }
  void open_and_hit() const {
    require(Cache(settings_).get(numbered(next_ - 1)).has_value(), "no hit");
  }

 private:
  Settings settings_;
  Cache cache_;
  Files files_{{"out", noise(1000)}};
  std::size_t next_ = 0;
};

void scale(const fs::path& root) {
  FullCache large(root / "large", 100'000);
  FullCache small(root / "small", 1000);
  // Both evict files that have reached the disk, as a real cache does. Left to itself, the small
  // one would drop each before the kernel had given it a block.
  const auto time_puts = [](FullCache& cache) {
    sync();
    return time_calls(300, [&] { cache.put(); });
  };
  const auto puts = best_of(15, [&] { return time_puts(large); }, [&] { return time_puts(small); });
  report({"Put into a full cache of 100,000", "us", puts[0] / 1e3, "of 1,000", puts[1] / 1e3, 1.5});
  const auto opens =
      best_times(15, 200, [&] { large.open_and_hit(); }, [&] { small.open_and_hit(); });
  report(
      {"Open a cache of 100,000, and hit", "us", opens[0] / 1e3, "of 1,000", opens[1] / 1e3, 1.5});
}

void sizes(const fs::path& root) {
  Cache cache({.dir = root / "sizes", .memory_size = 0});
  const auto put_and_hit = [&](const Files& files, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      const Key key = numbered(count + i);
      cache.put(key, files);
      keep(cache.get(key).value()["out"].data());
      cache.reject(key, "to make room");
    }
  };
  const Files large{{"out", noise(80 << 20)}};
  const Files small{{"out", noise(8 << 20)}};
  const auto [one, ten] =
      best_times(9, 1, [&] { put_and_hit(large, 1); }, [&] { put_and_hit(small, 10); });
  report({"Put and hit an entry of 80 MiB", "ms", one / 1e6, "ten of 8 MiB", ten / 1e6, 1.5});
}

/// The seconds from the first fork to the last exit.
double race_once(const fs::path& dir, const Key& key, int processes) {
  const os::Duration start = os::monotonic_now();
  for (int i = 0; i < processes; ++i) {
    if (fork() != 0) continue;
    Cache cache({.dir = dir});
    cache.get_or_compile(key, [] {
      std::this_thread::sleep_for(1s);
      return Files{{"out", noise(64 << 10)}};
    });
    _exit(static_cast<int>(cache.stats().compiles));
  }
  int compiles = 0;
  for (int status = 0; wait(&status) > 0;) compiles += WIFEXITED(status) ? WEXITSTATUS(status) : 99;
  require(compiles == 1, "the processes did not compile exactly once");
  return seconds_since(start);
}

void race(const fs::path& root, int processes, std::optional<double> target) {
  std::array<double, 5> times{};
  for (std::size_t round = 0; round < times.size(); ++round) {
    times[round] = race_once(root / "race" / std::to_string(processes), numbered(round), processes);
  }
  std::ranges::sort(times);
  report({fmt::format("{} processes, one compile, last one done", processes), "s", times[2],
          "the compile", 1, target});
}

/// All private memory that was written, whether from malloc or mmap.
double anonymous_mebibytes() {
  const std::string status = os::read_file("/proc/self/status").value();
  return std::stod(status.substr(status.find("RssAnon:") + 8)) / 1024;
}

void heap(const fs::path& root) {
  constexpr std::uint64_t kSize = std::uint64_t{2} << 30;
  os::create_exclusive(root / "huge", 0600).write_at(kSize - 1, "!");
  double peak = 0;
  {
    const std::jthread watcher([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) {
        peak = std::max(peak, anonymous_mebibytes());
      }
    });
    Cache({.dir = root / "heap"}).put(numbered(0), {{"out", File(root / "huge")}});
    const Entry entry = Cache({.dir = root / "heap"}).get(numbered(0)).value();
    require(fs::file_size(entry.path("out")) == kSize, "the file came back short");
  }
  fs::remove_all(root / "heap");
  report({"Heap to store and fetch a 2 GiB file", "MiB", peak, "the limit", 64, 1.0});
}

}  // namespace
}  // namespace hotstart::bench

int main() {
  namespace bench = hotstart::bench;
  // /var/tmp is a disk where /tmp may be memory.
  const hotstart::os::ScratchDirectory root({"/var/tmp"});
  bench::race(root.path(), 16, 1.05);
  bench::race(root.path(), 128, std::nullopt);
  bench::checksums();
  bench::hits(root.path());
  bench::scale(root.path());
  bench::sizes(root.path());
  static_cast<void>(malloc_trim(0));
  bench::heap(root.path());
}
