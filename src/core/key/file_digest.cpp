#include "core/key/file_digest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <vector>

#include "base/encoding/sha256.hpp"
#include "base/os/buffer.hpp"
#include "core/key/file_age.hpp"
#include "core/settings/directory.hpp"
#include "hotstart/error.hpp"
#include "hotstart/memo.hpp"

namespace hotstart::key {
namespace {

using namespace std::chrono_literals;

/// A second write within a file system's tick, at most 2 s, would leave the times as they are.
constexpr os::Duration kSettleTime = 2s;
/// Reproducible images give every file one early date, which tells nothing of its content.
constexpr os::Duration kEarliestRealTime = std::chrono::years(30);
/// Below this, hashing is quicker than finding the default directory.
constexpr std::uint64_t kWorthDefaultTable = 256 << 10;
constexpr std::size_t kChunkSize = 256 << 10;

struct ByLowWord {
  std::size_t operator()(const Checksum& state) const noexcept { return state.low; }
};

Memo<Checksum, Digest, ByLowWord>& known_in_process() {
  static auto* const memo = new Memo<Checksum, Digest, ByLowWord>(16384);
  return *memo;
}

bool settled(os::PathArg path, const os::Status& file, DigestTable* table) {
  const os::Duration now = os::wall_now();
  return now - seen_unchanged_since(path.c_str(), file, table) > kSettleTime &&
         abs(now - file.modified) > kSettleTime;
}

std::optional<FileDigest> hash_and_remember(os::PathArg path, DigestTable* table) {
  const os::Fd file = os::open_for_reading(path);
  if (!file) return std::nullopt;
  const os::Status before = file.status();
  const bool was_settled = settled(path, before, table);

  os::Buffer chunk = os::Buffer::allocate(kChunkSize);
  Sha256 hash;
  std::uint64_t size = 0;
  for (std::size_t count = kChunkSize; count == kChunkSize; size += count) {
    count = file.read_at(size, chunk.data(), kChunkSize);
    hash.update(chunk.view().substr(0, count));
  }
  const FileDigest result{hash.finish(), file.status()};

  // A size that differs from what was read marks a file of /proc or /sys, whose times mean nothing.
  const Checksum state = state_checksum(before);
  if (was_settled && size == before.size && state == state_checksum(result.status)) {
    known_in_process().put(state, result.digest);
    if (table != nullptr && before.changed > kEarliestRealTime) table->store(state, result.digest);
  }
  return result;
}

constinit detail::Mutex offers_mutex;

std::vector<std::weak_ptr<DigestTable>>& offers() {
  static auto* const tables = new std::vector<std::weak_ptr<DigestTable>>;
  return *tables;
}

std::shared_ptr<DigestTable> default_table() {
  std::shared_ptr<DigestTable> table;
  os::attempt([&] {
    const settings::Config config = settings::load_config();
    const auto dir = config.disable ? std::nullopt : settings::choose_directory(config, false).dir;
    if (!dir || !os::status((*dir / kDigestTableName).parent_path())) return;
    table = std::make_shared<DigestTable>(*dir / kDigestTableName, config.file_mode());
  });
  return table;
}

}  // namespace

std::optional<Digest> known_digest(const os::Status& file, DigestTable* table) {
  const Checksum state = state_checksum(file);
  if (const auto known = known_in_process().get(state)) return *known;
  const auto stored = table != nullptr ? table->find(state) : std::nullopt;
  if (stored) known_in_process().put(state, *stored);
  return stored;
}

std::optional<FileDigest> digest_file(os::PathArg path, DigestTable* table) {
  const auto file = os::fresh_status(path);
  if (!file || !file->is_file()) return std::nullopt;
  if (const auto known = known_digest(*file, table)) return FileDigest{*known, *file};
  return hash_and_remember(path, table);
}

void offer_digest_table(const std::shared_ptr<DigestTable>& table) {
  const std::lock_guard lock(offers_mutex);
  std::erase_if(offers(), [](const auto& offer) { return offer.expired(); });
  offers().push_back(table);
}

std::shared_ptr<DigestTable> offered_table() {
  const std::lock_guard lock(offers_mutex);
  for (; !offers().empty(); offers().pop_back()) {
    if (auto table = offers().back().lock()) return table;
  }
  return nullptr;
}

detail::FileState state_of(const File& file) {
  const std::string& name = file.path().native();
  try {
    if (name.find('\0') != std::string::npos) throw os::Error(EINVAL, "read", name);
    auto table = offered_table();
    if (!table && os::status(name).value_or(os::Status{}).size >= kWorthDefaultTable) {
      table = default_table();
    }
    if (const auto found = digest_file(name, table.get())) {
      return {std::filesystem::absolute(file.path()), found->digest, found->status};
    }
    throw UsageError(fmt::format("the File {} of a key {}", name,
                                 os::status(name) ? "is not a regular file" : "does not exist"));
  } catch (const std::system_error& error) {
    throw UsageError(
        fmt::format("the File {} of a key is unreadable: {}", name, error.code().message()));
  }
}

}  // namespace hotstart::key
