#include "core/cache/unsent.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <utility>

#include "base/encoding/wire.hpp"
#include "core/lease/record.hpp"

namespace hotstart::detail {
namespace {

constexpr os::Duration kResendPause = std::chrono::minutes(5);
/// The first lookup of a process reads their notes.
constexpr std::size_t kMostResent = 4096;

bool is_recent(const std::string& path) {
  const auto file = os::status(path);
  return file && std::chrono::abs(os::wall_now() - file->modified) < kResendPause;
}

bool is_being_sent(const std::string& path) {
  if (!is_recent(path)) return false;
  const auto sender =
      lease::HolderRecord::parse(os::read_file(path, lease::HolderRecord::kMaxSize).value_or(""));
  return sender && sender->pid != ::getpid() && sender->is_local() && !sender->known_dead();
}

}  // namespace

Unsent::Unsent(disk::Layout layout, std::string_view remote)
    : layout_(std::move(layout)),
      directory_(fmt::format("{}{:016x}/", layout_.unsent(), checksum(remote).low)) {}

std::string Unsent::path_of(const Digest& key) const {
  return directory_ + wire::hex(wire::bytes_of(key));
}

void Unsent::add(const Digest& key) const noexcept {
  os::attempt([&] {
    const std::string path = path_of(key);
    layout_.creating(path, [&] { return os::open_or_create(path, layout_.file_mode()); })
        .write_at(0, lease::HolderRecord::for_this_process({}).encode());
  });
}

void Unsent::remove(const Digest& key) const noexcept {
  os::attempt([&] { os::unlink(path_of(key)); });
}

std::vector<Digest> Unsent::take() const noexcept {
  std::vector<Digest> keys;
  os::attempt([&] {
    if (is_recent(pause_path())) return;
    for (const std::string& name : os::list_directory(directory_, kMostResent)) {
      const auto key = wire::from_hex<Digest>(name);
      if (!key) continue;
      if (!os::link_status(layout_.path({*key}))) {
        remove(*key);
      } else if (!is_being_sent(directory_ + name)) {
        keys.push_back(*key);
      }
    }
    if (!keys.empty()) os::open_or_create(pause_path(), layout_.file_mode()).write_at(0, "\n");
  });
  return keys;
}

void Unsent::resume() const noexcept {
  os::attempt([&] { os::unlink(pause_path()); });
}

}  // namespace hotstart::detail
