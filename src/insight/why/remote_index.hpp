#pragma once

// Many servers cannot list, and none can search. So that a miss can be compared with a remote's
// entries, the remote keeps an index for each family of keys: a set of the traces of the latest
// uploads. They have digests and hashes, and no value of any field. Two hosts that write an index
// at once lose a trace, which costs only the detail of an explanation.

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "core/entry/shared_set.hpp"
#include "core/events/event.hpp"
#include "hotstart/detail/mutex.hpp"
#include "insight/why/history.hpp"
#include "remote/remote.hpp"

namespace hotstart::why {

/// An index's digest starts with 64 bits that are set, which no key's will.
bool is_index(const Digest& digest) noexcept;

/// Of traces of one family. Added to an index, they take the place of its oldest.
entry::Set index_of(std::span<const Trace> traces);
std::vector<Trace> traces_in(std::string_view rows);
/// None if the index is damaged or not trusted.
std::vector<Trace> read_index(remote::Remote& remote, std::uint32_t family);

/// Adds each upload to its remote's index. One thread at a time sends to a remote, so that a burst
/// of uploads costs few requests and loses none. A failure ends that for good, and has no other
/// effect: a server may well refuse to replace what it has.
class RemoteIndexes final : public events::Sink {
 public:
  void take(const events::Event& event) override;

 private:
  struct Queue {
    std::vector<Trace> waiting;
    bool is_being_sent = false;
    bool has_failed = false;
  };

  /// True if the caller is now the sender, and has to take batches until there is none.
  bool enqueue(const entry::Tier& remote, const Trace& trace);
  /// All that waits of one family.
  std::vector<Trace> take_batch(const entry::Tier& remote);

  detail::Mutex mutex_;
  std::map<const entry::Tier*, Queue> queues_;
  std::uint64_t fork_generation_ = 0;
};

}  // namespace hotstart::why
