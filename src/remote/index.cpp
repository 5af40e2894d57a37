#include "remote/index.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <mutex>
#include <string>
#include <utility>

#include "encoding/wire.hpp"
#include "os/fork.hpp"

namespace hotstart::remote {
namespace {

constexpr std::string_view kIndexMember = "traces";
constexpr std::size_t kIndexMark = 8;
constexpr std::size_t kIndexTraces = 256;
constexpr std::size_t kWaitingTraces = 4096;

}  // namespace

Digest index_digest(std::uint32_t family) noexcept {
  Digest digest{};
  std::fill_n(digest.begin(), kIndexMark, 0xff);
  std::memcpy(&digest[kIndexMark], &family, sizeof family);
  return digest;
}

bool is_index(const Digest& digest) noexcept {
  return std::count(digest.begin(), digest.begin() + kIndexMark, 0xff) == kIndexMark;
}

std::vector<disk::Trace> traces_in(const entry::ImagePtr& index) {
  std::vector<disk::Trace> traces;
  const entry::Member* const member = index ? index->find(kIndexMember) : nullptr;
  if (member == nullptr) return traces;
  wire::Reader rows(index->content(*member));
  while (rows.rest().size() >= sizeof(disk::Trace) && traces.size() < kIndexTraces) {
    traces.push_back(rows.plain<disk::Trace>());
  }
  return traces;
}

entry::ImagePtr extend_index(const entry::ImagePtr& index, std::span<const disk::Trace> added) {
  std::vector<disk::Trace> traces = traces_in(index);
  for (const disk::Trace& trace : added) {
    if (std::ranges::count(traces, trace.key, &disk::Trace::key) == 0) traces.push_back(trace);
  }
  const std::string_view body =
      wire::as_text(std::as_bytes(std::span(traces).last(std::min(traces.size(), kIndexTraces))));

  entry::Head head;
  head.header.key = index_digest(added.front().family);
  head.header.body_checksum = checksum(body);
  head.members.push_back({.name = kIndexMember, .mode = 0644, .size = body.size()});
  head.lay_out();
  const std::string bytes = head.encode().append(body);
  os::Buffer buffer = os::Buffer::allocate(bytes.size());
  std::ranges::copy(bytes, buffer.data());
  return std::make_shared<const entry::Image>(std::move(buffer));
}

bool IndexQueue::add(const disk::Trace& trace) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(fork_generation_, os::fork_generation()) != os::fork_generation()) {
    waiting_.clear();
    sending_ = false;
  }
  if (waiting_.size() < kWaitingTraces) waiting_.push_back(trace);
  return !std::exchange(sending_, true);
}

std::vector<disk::Trace> IndexQueue::take() {
  const std::lock_guard lock(mutex_);
  std::vector<disk::Trace> batch;
  sending_ = !waiting_.empty();
  if (!sending_) return batch;
  const auto is_taken = [family = waiting_.front().family](const disk::Trace& trace) {
    return trace.family == family;
  };
  std::ranges::copy_if(waiting_, std::back_inserter(batch), is_taken);
  std::erase_if(waiting_, is_taken);
  return batch;
}

}  // namespace hotstart::remote
