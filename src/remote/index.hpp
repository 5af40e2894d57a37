#pragma once

// Many servers cannot list, and none can search. So that a miss can be compared with a remote's
// entries, the remote keeps an index for each family of keys: an entry whose one member holds the
// traces of the latest uploads. They have digests and hashes, and no value of any field.
// Two hosts that write an index at once lose a trace, which costs only the detail of an
// explanation.

#include <cstdint>
#include <span>
#include <vector>

#include "disk/history.hpp"
#include "entry/image.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::remote {

/// An index's digest starts with 64 bits that are set, which no key's will.
Digest index_digest(std::uint32_t family) noexcept;
bool is_index(const Digest& digest) noexcept;

/// None if `index` is null or holds something else.
std::vector<disk::Trace> traces_in(const entry::ImagePtr& index);
/// `index`, which may be null, with `added` in place of its oldest traces.
entry::ImagePtr extend_index(const entry::ImagePtr& index, std::span<const disk::Trace> added);

/// The traces that wait to go into one remote's indexes. One thread at a time sends them, so that
/// a burst of uploads costs few requests and loses none.
class IndexQueue {
 public:
  /// True if the caller is now the sender, and has to `take` until there is nothing.
  [[nodiscard]] bool add(const disk::Trace& trace);
  /// All that waits of one family.
  [[nodiscard]] std::vector<disk::Trace> take();

 private:
  detail::Mutex mutex_;
  std::vector<disk::Trace> waiting_;
  bool sending_ = false;
  std::uint64_t fork_generation_ = 0;
};

}  // namespace hotstart::remote
