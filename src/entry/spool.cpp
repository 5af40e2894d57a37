#include "entry/spool.hpp"

#include <algorithm>
#include <cerrno>
#include <new>
#include <utility>

namespace hotstart::entry {

Spool::Spool(std::uint64_t capacity, const Place& place) : capacity_(capacity) {
  if (capacity >= os::Buffer::kLarge && place) os::attempt([&] { file_ = place(); });
  if (!file_) move_to_memory();
}

void Spool::move_to_memory() {
  try {
    buffer_.emplace(os::Buffer::allocate(capacity_));
  } catch (const std::bad_alloc&) {
    throw os::Error(ENOMEM, "hold an entry in memory");
  }
  if (const auto file = std::move(file_)) file->fd().read_at(0, buffer_->data(), size_);
}

void Spool::write_at(std::uint64_t offset, std::string_view bytes) {
  if (file_ && !os::attempt([&] { file_->fd().write_at(offset, bytes); })) move_to_memory();
  if (!file_) std::ranges::copy(bytes, buffer_->data() + offset);
  size_ = std::max<std::uint64_t>(size_, offset + bytes.size());
}

std::string_view Spool::view() {
  if (size_ == 0) return {};
  if (!buffer_) {
    buffer_.emplace(os::Buffer::map(file_->fd(), size_));
    buffer_->load();
  }
  return buffer_->view().substr(0, size_);
}

ImagePtr Spool::into_image(const Digest& key) && {
  view();
  ImagePtr image = Image::verify(std::move(*buffer_), key);
  image->staged_file() = std::move(file_);
  return image;
}

}  // namespace hotstart::entry
