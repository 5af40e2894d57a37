#include "core/entry/blob.hpp"

#include <algorithm>

#include "base/encoding/wire.hpp"

namespace hotstart::entry {

Blob::Blob(std::shared_ptr<const Blob> source, Head head)
    : source_(std::move(source)), body_(source_->body_) {
  head.measure();
  own_head_ = head.encode();
  head_ = Head::parse(own_head_, own_head_.size() + body_.size());
}

BlobPtr Blob::verify(os::Buffer bytes, const Digest& key) {
  auto blob = std::make_shared<const Blob>(std::move(bytes));
  const Header& header = blob->header();
  if (header.key != key) throw wire::Malformed("it belongs to another key");
  if (checksum(blob->body_) != header.body_checksum) {
    throw wire::Malformed("the checksum of its content is wrong");
  }
  return blob;
}

const Member* Blob::find(std::string_view name) const noexcept {
  const auto found = std::ranges::lower_bound(head_.members, name, {}, &Member::name);
  return found != head_.members.end() && found->name == name ? &*found : nullptr;
}

}  // namespace hotstart::entry
