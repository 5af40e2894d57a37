#include "core/entry/draft.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <variant>

#include "base/encoding/wire.hpp"
#include "core/key/access.hpp"
#include "core/key/key_data.hpp"
#include "hotstart/error.hpp"

namespace hotstart::entry {
namespace {

using detail::Access;

/// Writes of this size and alignment leave a file in huge pages of the page cache, which are
/// several times as fast to map.
constexpr std::size_t kChunkSize = 2 << 20;
constexpr std::array<char, 4096> kPadding{};

[[noreturn]] void refuse(const Files::Member& member, std::string_view problem) {
  throw UsageError(fmt::format("cannot store {} as the member '{:.200}': {}",
                               std::get<File>(member.content).path().native(), member.name,
                               problem));
}

/// Keeps trouble with the caller's file apart from trouble with the cache's.
template <class F>
auto reading(const Files::Member& member, F action) {
  try {
    return action();
  } catch (const os::Error& error) {
    refuse(member, error.code().message());
  }
}

std::string_view in_memory(const Files::Content& content) {
  const auto* const text = std::get_if<std::string>(&content);
  return text != nullptr ? *text : wire::as_text(std::get<std::span<const std::byte>>(content));
}

Member measure(const Files::Member& source) {
  if (source.name.empty() || source.name.size() > kMaxMemberNameSize) {
    throw UsageError(
        fmt::format("the name of a member must have 1 to {} bytes, but '{:.60}' has {}",
                    kMaxMemberNameSize, source.name, source.name.size()));
  }
  const auto* const file = std::get_if<File>(&source.content);
  if (file == nullptr) return {source.name, 0644, 0, in_memory(source.content).size()};
  const auto found = reading(source, [&] { return os::status(file->path()); });
  if (!found) refuse(source, "there is no such file");
  if (!found->is_file()) refuse(source, "it is not a regular file");
  return {source.name, found->mode & 0777, 0, found->size};
}

/// `start` is the member's offset in the entry's file.
void stream(const Files::Member& source, std::uint64_t start, std::uint64_t size,
            const std::function<void(std::string_view)>& append) {
  const auto* const file = std::get_if<File>(&source.content);
  const auto to_boundary = [&](std::uint64_t done) {
    return kChunkSize - ((start + done) % kChunkSize);
  };
  if (file == nullptr) {
    for (std::size_t done = 0; done < size; done += to_boundary(done)) {
      append(in_memory(source.content).substr(done, to_boundary(done)));
    }
    return;
  }
  const os::Fd input = reading(source, [&] { return os::open_for_reading(file->path()); });
  if (!input) refuse(source, "there is no such file");
  // A byte to spare shows a file that has grown.
  os::Buffer chunk = os::Buffer::allocate(std::min<std::uint64_t>(size + 1, kChunkSize));
  std::uint64_t done = 0;
  for (std::size_t wanted = 0, count = 0; count == wanted;) {
    wanted = std::min<std::uint64_t>(to_boundary(done), chunk.view().size());
    count = reading(source, [&] { return input.read_at(done, chunk.data(), wanted); });
    done += count;
    if (done > size) break;
    append(chunk.view().substr(0, count));
  }
  if (done != size) refuse(source, "its size changed while it was being read");
}

}  // namespace

Draft::Draft(const Key& key, const Files& files, const Details& details,
             std::chrono::nanoseconds compile_time) {
  const auto& members = Access::members(files);
  if (members.size() > kMaxMembers) {
    throw UsageError(fmt::format("an entry has {} members, more than {}; put them in an archive",
                                 members.size(), kMaxMembers));
  }
  for (const Files::Member& member : members) sources_.push_back(&member);
  std::ranges::sort(sources_, {}, &Files::Member::name);
  if (const auto twice = std::ranges::adjacent_find(sources_, {}, &Files::Member::name);
      twice != sources_.end()) {
    throw UsageError(fmt::format("an entry has the member '{:.200}' twice", (*twice)->name));
  }

  for (const Files::Member* const source : sources_) head_.members.push_back(measure(*source));
  head_.key_record = Access::data(key).record;
  head_.subject = Access::data(key).subject;
  head_.variant_of = details.variant_of;
  head_.conditions = details.conditions;
  head_.adapter = details.adapter;
  head_.producer = "hotstart " HOTSTART_VERSION;
  head_.header.key = key.digest();
  head_.header.compile_nanoseconds = std::max<std::int64_t>(compile_time.count(), 0);
  head_.header.created_nanoseconds = std::max<std::int64_t>(os::wall_now().count(), 0);
  head_.lay_out();
  if (header().head_size > kMaxHeadSize) {
    throw UsageError("the names of an entry's members and inputs take more than 256 MiB");
  }
}

void Draft::emit(const Sink& sink) const {
  ChecksumStream body;
  std::uint64_t done = 0;
  const auto append = [&](std::string_view bytes) {
    if (bytes.empty()) return;
    body.update(bytes);
    sink(header().head_size + done, bytes);
    done += bytes.size();
  };
  for (std::size_t i = 0; i < sources_.size(); ++i) {
    append({kPadding.data(), head_.members[i].offset - done});
    stream(*sources_[i], header().head_size + done, head_.members[i].size, append);
  }
  Head sealed = head_;
  sealed.header.body_checksum = body.finish();
  sink(0, sealed.encode());
}

BlobPtr Draft::to_memory(const Spool::Place& place) const {
  if (size() >= Spool::kTooLargeForMemory) {
    if (BlobPtr blob = to_file(place)) return blob;
  }
  std::optional<os::Buffer> buffer;
  try {
    buffer.emplace(os::Buffer::allocate(size()));
  } catch (const std::bad_alloc&) {
    if (BlobPtr blob = to_file(place)) return blob;
    throw;
  }
  emit([&](std::uint64_t offset, std::string_view bytes) {
    std::ranges::copy(bytes, buffer->data() + offset);
  });
  return std::make_shared<const Blob>(std::move(*buffer));
}

BlobPtr Draft::to_file(const Spool::Place& place) const {
  for (const Spool::Place& next : Spool::places(place)) {
    try {
      const os::Fd file = next();
      if (!file) continue;
      emit([&](std::uint64_t offset, std::string_view bytes) { file.write_at(offset, bytes); });
      return std::make_shared<const Blob>(os::Buffer::map(file, size()));
    } catch (const os::Error&) {
      // The next place may have more room.
    }
  }
  return nullptr;
}

BlobPtr blob_of(const Key& key, std::string_view member, std::string_view bytes) {
  const Files files{{std::string(member), std::as_bytes(std::span(bytes))}};
  return Draft(key, files, {}, std::chrono::seconds(1)).to_memory();
}

Key key_of(const Blob& blob) {
  auto data = std::make_shared<detail::KeyData>();
  data->record = blob.head().key_record;
  Key key = detail::Access::make<Key>(std::shared_ptr<const detail::KeyData>(std::move(data)));
  if (key.digest() != blob.header().key) throw wire::Malformed("it records another key");
  return key;
}

}  // namespace hotstart::entry
