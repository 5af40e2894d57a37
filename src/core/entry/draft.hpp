#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/entry/blob.hpp"
#include "core/entry/spool.hpp"
#include "hotstart/files.hpp"

namespace hotstart::entry {

/// An entry that is laid out but not yet written. It borrows all that it is made from.
/// Trouble with the caller's files is a UsageError; trouble with the destination an os::Error.
class Draft {
 public:
  /// As in Head.
  struct Details {
    std::optional<Digest> variant_of;
    std::string_view conditions;
    std::string_view adapter;
  };

  Draft(const Key& key, const Files& files, const Details& details,
        std::chrono::nanoseconds compile_time);

  [[nodiscard]] const Header& header() const noexcept { return head_.header; }
  [[nodiscard]] std::uint64_t size() const noexcept {
    return header().head_size + header().body_size;
  }

  /// A huge one, or one for which memory is refused, maps a file that has no name.
  [[nodiscard]] BlobPtr to_memory(const Spool::Place& place = {}) const;

 private:
  using Sink = std::function<void(std::uint64_t offset, std::string_view bytes)>;

  void emit(const Sink& sink) const;
  /// Null if no place takes it.
  [[nodiscard]] BlobPtr to_file(const Spool::Place& place) const;

  Head head_;
  /// In the order of the head's members.
  std::vector<const Files::Member*> sources_;
};

/// An entry of one member that no compile made. Eviction needs a figure, so it is given a compile
/// time of one second.
BlobPtr blob_of(const Key& key, std::string_view member, std::string_view bytes);

/// From its record, since it may have been made under another salt. Throws wire::Malformed.
Key key_of(const Blob& blob);

}  // namespace hotstart::entry
