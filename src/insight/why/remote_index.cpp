#include "insight/why/remote_index.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <mutex>
#include <string>
#include <utility>

#include "base/encoding/wire.hpp"
#include "base/os/fork.hpp"
#include "insight/sinks/adapters.hpp"

namespace hotstart::why {
namespace {

constexpr std::string_view kIndexMember = "traces";
constexpr std::size_t kIndexMark = 8;
constexpr std::size_t kIndexTraces = 256;
constexpr std::size_t kWaitingTraces = 4096;

Digest index_digest(std::uint32_t family) noexcept {
  Digest digest{};
  std::fill_n(digest.begin(), kIndexMark, 0xff);
  std::memcpy(&digest[kIndexMark], &family, sizeof family);
  return digest;
}

std::string_view latest_rows(std::span<const Trace> traces) {
  return wire::as_text(std::as_bytes(traces.last(std::min(traces.size(), kIndexTraces))));
}

std::optional<std::string> merge_traces(std::string_view stored, std::string_view added) {
  std::vector<Trace> traces = traces_in(stored);
  const std::size_t before = traces.size();
  for (const Trace& trace : traces_in(added)) {
    if (std::ranges::count(traces, trace.key, &Trace::key) == 0) traces.push_back(trace);
  }
  if (traces.size() == before) return std::nullopt;
  return std::string(latest_rows(traces));
}

}  // namespace

bool is_index(const Digest& digest) noexcept {
  return std::count(digest.begin(), digest.begin() + kIndexMark, 0xff) == kIndexMark;
}

entry::Set index_of(std::span<const Trace> traces) {
  entry::Head like;
  like.header.key = index_digest(traces.front().family);
  return entry::Set::make(like, kIndexMember, latest_rows(traces), merge_traces);
}

std::vector<Trace> traces_in(std::string_view rows) {
  std::vector<Trace> traces;
  for (wire::Reader reader(rows);
       reader.rest().size() >= sizeof(Trace) && traces.size() < kIndexTraces;) {
    traces.push_back(reader.plain<Trace>());
  }
  return traces;
}

std::vector<Trace> read_index(remote::Remote& remote, std::uint32_t family) {
  if (!remote.takes_bookkeeping()) return {};
  return traces_in(entry::rows_of(remote.get_intact(index_digest(family))));
}

void RemoteIndexes::take(const events::Event& event) {
  if (event.kind != events::Event::Kind::stored) return;
  auto* const remote = dynamic_cast<remote::Remote*>(event.place);
  // A tool's directory has thousands of files, which are named by their content and never compared.
  if (remote == nullptr || !remote->takes_bookkeeping() ||
      sinks::adapter_of_entry(event.entry->pieces()[0].substr(0, 4096)) == "directory") {
    return;
  }
  const bool sent = os::attempt([&] {
    if (!enqueue(*remote, Trace::of_stored(event.entry->head()))) return;
    for (std::vector<Trace> batch; !(batch = take_batch(*remote)).empty();) {
      index_of(batch).add_to(*remote, {});
    }
  });
  const std::lock_guard lock(mutex_);
  queues_[remote].has_failed |= !sent;
}

bool RemoteIndexes::enqueue(const entry::Tier& remote, const Trace& trace) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(fork_generation_, os::fork_generation()) != os::fork_generation()) {
    queues_.clear();
  }
  Queue& queue = queues_[&remote];
  if (queue.has_failed) return false;
  if (queue.waiting.size() < kWaitingTraces) queue.waiting.push_back(trace);
  return !std::exchange(queue.is_being_sent, true);
}

std::vector<Trace> RemoteIndexes::take_batch(const entry::Tier& remote) {
  const std::lock_guard lock(mutex_);
  Queue& queue = queues_[&remote];
  std::vector<Trace> batch;
  queue.is_being_sent = !queue.waiting.empty();
  if (!queue.is_being_sent) return batch;
  const auto is_taken = [family = queue.waiting.front().family](const Trace& trace) {
    return trace.family == family;
  };
  std::ranges::copy_if(queue.waiting, std::back_inserter(batch), is_taken);
  std::erase_if(queue.waiting, is_taken);
  return batch;
}

}  // namespace hotstart::why
