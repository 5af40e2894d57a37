#pragma once

// Invariants:
//  - Opening reads the header alone, and a lookup only its own slots and parcel.
//  - The file is read and never mapped, and what is checked is a private copy. So whoever cuts or
//    overwrites the file can cause a miss, and nothing worse.

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/entry/fault.hpp"
#include "core/entry/tier.hpp"
#include "core/pack/format.hpp"
#include "core/parcel/parcel.hpp"

namespace hotstart::pack {

/// A pack as a read-only tier. It keeps the file that it opened, even if that is replaced.
class Pack final : public entry::Tier {
 public:
  struct Listing {
    /// In the order of the file.
    std::vector<Digest> keys;
    std::uint64_t damaged_slots = 0;
  };

  /// A file that is missing or no whole pack is not an error here: see `failure`.
  Pack(std::string path, parcel::Context context);

  [[nodiscard]] const std::string& name() const noexcept override { return path_; }
  [[nodiscard]] entry::TierKind kind() const noexcept override { return entry::TierKind::pack; }
  [[nodiscard]] bool writable() const noexcept override { return false; }
  /// Why it could not be opened, which `get` and `list` throw as a Fault.
  [[nodiscard]] const std::optional<std::string>& failure() const noexcept { return failure_; }
  [[nodiscard]] bool serves_in_place() const noexcept override { return in_place_; }

  /// Also throws parcel::Untrusted.
  entry::BlobPtr get(const Digest& key) override;
  void put(const entry::BlobPtr& /*blob*/) override {}
  void remove(const Digest& /*key*/) override {}

  Listing list();

 private:
  void open();
  void require_whole();
  /// Nothing if it is damaged.
  [[nodiscard]] std::optional<Extent> read_slot(std::uint64_t number) const;
  [[nodiscard]] entry::BlobPtr read_entry(const Extent& extent) const;
  [[nodiscard]] entry::BlobPtr copy_entry(const Extent& extent) const;

  std::string path_;
  parcel::Context context_;
  std::optional<std::string> failure_;
  os::Fd file_;
  Header header_;
  bool in_place_ = false;
  std::atomic<os::Duration> last_seen_whole_{os::Duration::zero()};
};

}  // namespace hotstart::pack
