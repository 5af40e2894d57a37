#include "core/entry/member_file.hpp"

#include <algorithm>

#include "base/encoding/wire.hpp"
#include "base/os/buffer.hpp"

namespace hotstart::entry {
namespace {

constexpr std::size_t kLongestPlainName = 255;
constexpr std::size_t kEndingKept = 64;

bool is_plain(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
         c == '_' || c == '-' || c == '+';
}

}  // namespace

bool MemberFile::unchanged() const noexcept {
  std::optional<os::Status> now;
  os::attempt([&] { now = os::status(path); });
  return now && now->same_state(verified);
}

std::string file_name(std::string_view member_name) {
  if (!member_name.empty() && member_name.size() <= kLongestPlainName &&
      !member_name.starts_with('.') && std::ranges::all_of(member_name, is_plain)) {
    return std::string(member_name);
  }
  std::string ending(
      member_name.substr(member_name.size() - std::min(member_name.size(), kEndingKept)));
  std::ranges::replace_if(ending, [](char c) { return !is_plain(c); }, '_');
  return wire::hex(wire::bytes_of(checksum(member_name))) + '=' + ending;
}

mode_t member_mode(const Member& member, mode_t file_mode) noexcept {
  const mode_t readable = file_mode & 0444;
  return (member.mode & 0111) != 0 ? readable | (readable >> 2) : readable;
}

bool holds(const os::Fd& file, std::string_view content) {
  const os::Status found = file.status();
  if (!found.is_file() || found.size != content.size()) return false;
  os::Buffer chunk = os::Buffer::allocate(std::min<std::size_t>(content.size(), 256 << 10));
  for (std::size_t done = 0; done < content.size(); done += chunk.view().size()) {
    const std::string_view expected = content.substr(done, chunk.view().size());
    const std::size_t count = file.read_at(done, chunk.data(), expected.size());
    if (chunk.view().substr(0, count) != expected) return false;
  }
  return true;
}

}  // namespace hotstart::entry
