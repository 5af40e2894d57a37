#include "core/key/file_age.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "base/encoding/wire.hpp"
#include "base/os/file_clock.hpp"
#include "base/os/identity.hpp"
#include "base/os/mount.hpp"
#include "hotstart/memo.hpp"

namespace hotstart::key {
namespace {

/// How long after its ctime a file may have been written without getting another.
os::Duration tick_of(const os::Status& file) {
  using std::chrono::seconds;
  return file.changed % seconds(1) == seconds(0) ? seconds(2) : seconds(0);
}

os::Duration first_seen(const os::Status& file, DigestTable* table) {
  using TimeAsDigest = std::array<std::int64_t, 4>;
  static auto* const in_process = new Memo<std::string, os::Duration>(16384);
  // Hosts may share the table, and each has its own clock.
  const std::string name = os::host_name().append(wire::bytes_of(state_checksum(file)));
  if (const auto known = in_process->get(name)) return *known;
  const auto stored = table != nullptr ? table->find(checksum(name)) : std::nullopt;
  const os::Duration time =
      stored ? os::Duration(std::bit_cast<TimeAsDigest>(*stored)[0]) : os::wall_now();
  if (table != nullptr && !stored) {
    table->store(checksum(name), std::bit_cast<Digest>(TimeAsDigest{time.count()}));
  }
  in_process->put(name, time);
  return time;
}

}  // namespace

Checksum state_checksum(const os::Status& file) {
  return checksum(wire::bytes_of(std::array<std::uint64_t, 5>{
      file.device, file.inode, file.size, static_cast<std::uint64_t>(file.modified.count()),
      static_cast<std::uint64_t>(file.changed.count())}));
}

os::Duration seen_unchanged_since(const std::filesystem::path& path, const os::Status& file,
                                  DigestTable* table) {
  return (os::mount_of(path).network ? first_seen(file, table) : file.changed) + tick_of(file);
}

bool dated_after(os::Duration time, const std::filesystem::path& path, const os::Status& file,
                 DigestTable* table) {
  if (seen_unchanged_since(path, file, table) <= time) return false;
  // A clock that seems ahead earns nothing: on some file systems each writer dates its own files.
  const os::Duration lag = std::max(os::clock_lag(path, file).value_or(kAssumedLag), {});
  return file.changed + tick_of(file) + lag > time;
}

bool changed_after(os::Duration time, const std::filesystem::path& path, const os::Status& file,
                   DigestTable* table) {
  return (file.changed + kAssumedLag > time && os::mount_of(path).dated_by_writers &&
          seen_unchanged_since(path, file, table) > time) ||
         dated_after(time, path, file, table);
}

}  // namespace hotstart::key
