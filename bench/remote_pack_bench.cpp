// A verified hit in an uncompressed pack, against LMDB's cheapest get plus the same checksum.
// Both look up the same keys in the same shuffled order, in far more data than a core's cache
// holds.

#include <lmdb.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

#include "base/encoding/wire.hpp"
#include "base/os/scratch.hpp"
#include "core/entry/draft.hpp"
#include "core/entry/entry_data.hpp"
#include "core/pack/pack.hpp"
#include "core/pack/writer.hpp"
#include "core/parcel/parcel.hpp"
#include "hotstart/cache.hpp"
#include "report.hpp"

namespace hotstart::bench {
namespace {

namespace fs = std::filesystem;

void check(int status) {
  if (status != MDB_SUCCESS) throw std::runtime_error(mdb_strerror(status));
}

MDB_val value_of(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }

class Lmdb {
 public:
  explicit Lmdb(const fs::path& path) {
    check(mdb_env_create(&environment_));
    check(mdb_env_set_mapsize(environment_, std::size_t{1} << 30));
    check(mdb_env_open(environment_, path.c_str(), MDB_NOSUBDIR, 0600));
    check(mdb_txn_begin(environment_, nullptr, 0, &transaction_));
    check(mdb_dbi_open(transaction_, nullptr, 0, &database_));
  }
  Lmdb(const Lmdb&) = delete;
  Lmdb& operator=(const Lmdb&) = delete;
  ~Lmdb() {
    mdb_txn_abort(transaction_);
    mdb_env_close(environment_);
  }

  void put(const Digest& digest, std::string_view content) {
    MDB_val key = value_of(wire::bytes_of(digest));
    MDB_val value = value_of(content);
    check(mdb_put(transaction_, database_, &key, &value, 0));
  }

  void seal() {
    check(mdb_txn_commit(transaction_));
    check(mdb_txn_begin(environment_, nullptr, MDB_RDONLY, &transaction_));
    mdb_txn_reset(transaction_);
  }

  /// Renewing one transaction is LMDB's way to read without allocating.
  Checksum get_and_hash(const Digest& digest) {
    MDB_val key = value_of(wire::bytes_of(digest));
    MDB_val value{};
    check(mdb_txn_renew(transaction_));
    check(mdb_get(transaction_, database_, &key, &value));
    const Checksum sum = checksum({static_cast<const char*>(value.mv_data), value.mv_size});
    mdb_txn_reset(transaction_);
    return sum;
  }

 private:
  MDB_env* environment_ = nullptr;
  MDB_txn* transaction_ = nullptr;
  MDB_dbi database_ = 0;
};

void hits(const fs::path& root, std::size_t kibibytes, std::size_t count) {
  const std::string file = root / fmt::format("{}.hotpack", kibibytes);
  std::mt19937_64 random(count);
  std::vector<Key> keys;
  Lmdb lmdb(root / fmt::format("{}.lmdb", kibibytes));
  pack::Writer writer(file, 0600);
  while (keys.size() < count) {
    const Key& key = keys.emplace_back(Key("kernel", {{"number", keys.size()}}));
    std::string content;
    while (content.size() < kibibytes << 10) content += wire::bytes_of(random());
    const Files files{{"out", content}};
    const entry::BlobPtr blob = entry::Draft(key, files, {}, {}).to_memory();
    writer.add(parcel::wrap(*blob, parcel::Codec::none, {}, {}).view());
    lmdb.put(key.digest(), content);
  }
  writer.seal();
  lmdb.seal();
  std::ranges::shuffle(keys, random);

  pack::Pack pack(file, {});
  if (!pack.serves_in_place()) throw std::runtime_error("the pack is not on a local file system");
  // The memory tier is too small to hold a key until its next turn.
  Cache cache({.dir = root / "cache", .memory_size = 1 << 20, .remote = file});
  for (const Key& key : keys) {
    keep(pack.get(key.digest()).get());
    keep(cache.get(key).has_value());
    keep(lmdb.get_and_hash(key.digest()).low);
  }
  std::size_t next = 0;
  const auto next_key = [&]() -> const Key& { return keys[next++ % count]; };
  // A round is short, so that many pass without the scheduler's interference.
  const os::Fd raw = os::open_for_reading(file);
  const std::uint64_t stride = raw.status().size / (count + 1);
  std::string copy(kibibytes << 10, '\0');
  const auto copy_and_hash = [&] {
    raw.read_at(random() % count * stride, copy.data(), copy.size());
    keep(checksum(copy).low);
  };
  const auto [tier, whole, floor, theirs] = best_times(
      2000, count / 100,
      [&] { keep(entry::make_entry(pack.get(next_key().digest()), nullptr)["out"].data()); },
      [&] { keep(cache.get(next_key()).value()["out"].data()); }, copy_and_hash,
      [&] { keep(lmdb.get_and_hash(next_key().digest()).low); });
  report({fmt::format("Verified pack hit, {} KiB", kibibytes), "us", tier / 1e3,
          "LMDB get and XXH3", theirs / 1e3, 1.2});
  report({fmt::format("The same after misses in memory and on disk, {} KiB", kibibytes), "us",
          whole / 1e3, "LMDB get and XXH3", theirs / 1e3});
  report({fmt::format("Only one read and XXH3, {} KiB", kibibytes), "us", floor / 1e3,
          "LMDB get and XXH3", theirs / 1e3});
}

}  // namespace
}  // namespace hotstart::bench

int main() {
  // /var/tmp is a disk where /tmp may be memory.
  const hotstart::os::ScratchDirectory root({"/var/tmp"});
  hotstart::bench::hits(root.path(), 4, 10'000);
  hotstart::bench::hits(root.path(), 64, 1000);
}
