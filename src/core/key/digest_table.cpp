#include "core/key/digest_table.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <filesystem>
#include <mutex>

#include "base/encoding/wire.hpp"
#include "base/os/identity.hpp"
#include "base/os/ownership.hpp"

namespace hotstart::key {
namespace {

struct Slot {
  Checksum file_state;
  Digest digest{};
  Checksum check;

  [[nodiscard]] Checksum expected_check() const {
    return checksum(wire::bytes_of(*this).substr(0, offsetof(Slot, check)));
  }
  [[nodiscard]] bool valid() const { return check == expected_check(); }
};

// 16,384 files in 1 MiB. A C++ source with PyTorch's headers reads about 3,000.
using Bucket = std::array<Slot, 4>;
constexpr std::uint64_t kBuckets = 4096;

std::uint64_t bucket_offset(const Checksum& file_state) {
  return (file_state.low % kBuckets) * sizeof(Bucket);
}

Bucket read_bucket(const os::Fd& file, const Checksum& file_state) {
  Bucket bucket{};
  file.read_at(bucket_offset(file_state), &bucket, sizeof bucket);
  return bucket;
}

}  // namespace

const os::Fd* DigestTable::file(bool create) {
  if (open_.load(std::memory_order_acquire)) return &file_;
  const std::lock_guard lock(opening_);
  if (!file_) {
    file_ = mode_ == 0 ? os::open_for_reading(path_) : os::open_existing(path_);
    if (!file_ && create) {
      os::make_directories(std::filesystem::path(path_).parent_path(), os::directory_mode(mode_));
      file_ = os::open_or_create(path_, mode_);
    }
    // Whoever can write the table can have one file pass for another.
    if (file_ && (mode_ & S_IWGRP) == 0 && !os::is_own_or_roots(file_.status())) file_ = os::Fd();
    if (!file_) return nullptr;
    open_.store(true, std::memory_order_release);
  }
  return &file_;
}

std::optional<Digest> DigestTable::find(const Checksum& file_state) noexcept {
  std::optional<Digest> digest;
  os::attempt([&] {
    const os::Fd* const table = file(false);
    if (table == nullptr) return;
    for (const Slot& slot : read_bucket(*table, file_state)) {
      if (slot.file_state == file_state && slot.valid()) digest = slot.digest;
    }
  });
  return digest;
}

void DigestTable::store(const Checksum& file_state, const Digest& digest) noexcept {
  if (mode_ == 0) return;
  os::attempt([&] {
    const os::Fd* const opened = file(true);
    if (opened == nullptr) return;
    const os::Fd& table = *opened;
    const Bucket bucket = read_bucket(table, file_state);
    const auto* const free = std::ranges::find_if(
        bucket, [&](const Slot& slot) { return slot.file_state == file_state || !slot.valid(); });
    const std::size_t index = free != bucket.end() ? static_cast<std::size_t>(free - bucket.begin())
                                                   : os::random_number() % bucket.size();
    Slot slot{file_state, digest, {}};
    slot.check = slot.expected_check();
    table.write_at(bucket_offset(file_state) + (index * sizeof slot), wire::bytes_of(slot));
  });
}

}  // namespace hotstart::key
