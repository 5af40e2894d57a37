#include "entry/image.hpp"

#include <algorithm>

#include "encoding/wire.hpp"

namespace hotstart::entry {

ImagePtr Image::verify(os::Buffer bytes, const Digest& key) {
  auto image = std::make_shared<const Image>(std::move(bytes));
  const Header& header = image->header();
  if (header.key != key) throw wire::Malformed("it belongs to another key");
  if (checksum(image->bytes().substr(header.head_size)) != header.body_checksum) {
    throw wire::Malformed("the checksum of its content is wrong");
  }
  return image;
}

const Member* Image::find(std::string_view name) const noexcept {
  const auto found = std::ranges::lower_bound(head_.members, name, {}, &Member::name);
  return found != head_.members.end() && found->name == name ? &*found : nullptr;
}

}  // namespace hotstart::entry
