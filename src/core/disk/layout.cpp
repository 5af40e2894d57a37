#include "core/disk/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "base/encoding/text.hpp"
#include "base/encoding/wire.hpp"

namespace hotstart::disk {
namespace {

constexpr std::size_t kKeyDigits = 2 * sizeof(Digest);
constexpr std::size_t kContentDigits = 2 * sizeof(std::uint64_t);

constexpr std::string_view kTagName = "CACHEDIR.TAG";
constexpr std::string_view kTag =
    "Signature: 8a477f597d28d172789f06886806bc55\n"
    "# Hotstart keeps compiled code here. It can all be made again, so backups may skip it.\n";

/// An NFS client remembers a name as absent until the directory that lacked it is opened. That
/// holds for the names of the directories on the way too.
os::Fd open_afresh(const std::filesystem::path& path) {
  if (os::Fd file = os::open_for_reading(path)) return file;
  os::Fd parent;
  // One that may only be passed through cannot be opened.
  if (path.has_relative_path()) os::attempt([&] { parent = open_afresh(path.parent_path()); });
  return parent ? os::open_for_reading(path) : os::Fd();
}

}  // namespace

std::optional<ItemName> ItemName::parse(std::string_view name) {
  const auto key = wire::from_hex<Digest>(name.substr(0, kKeyDigits));
  if (!key) return std::nullopt;
  ItemName item{*key};
  name.remove_prefix(kKeyDigits);
  if (name.empty()) return item;
  if (name.size() != 1 + kContentDigits || name[0] != '.' || !wire::is_hex(name.substr(1))) {
    return std::nullopt;
  }
  item.content = parse_number<std::uint64_t>(name.substr(1), 16);
  return item;
}

Layout::Layout(const std::filesystem::path& dir, mode_t file_mode)
    : dir_(dir), root_(dir / "v1/"), file_mode_(file_mode), mount_(os::mount_of(dir)) {}

std::string Layout::path(const ItemName& item) const {
  std::string text;
  text.reserve(root_.size() + 3 + kKeyDigits + 1 + kContentDigits);
  text += root_;
  wire::put_hex(text, wire::bytes_of(item.key[0]));
  text += '/';
  wire::put_hex(text, wire::bytes_of(item.key));
  if (item.content) text += fmt::format(".{:016x}", *item.content);
  return text;
}

std::string Layout::shard(unsigned index) const { return fmt::format("{}{:02x}", root_, index); }

void Layout::create() const {
  os::make_directories(root_, os::directory_mode(file_mode_));
  os::attempt([&] {
    // The tag hides its whole directory from backups, so among a user's files it goes a level down.
    const bool only_ours = std::ranges::all_of(os::list_directory(dir_, 8), [](const auto& name) {
      return name == "v1" || name == kTagName;
    });
    const std::string tag = fmt::format("{}/{}", only_ours ? dir_ : root_, kTagName);
    if (os::status(tag).value_or(os::Status{}).size > 0) return;
    os::open_or_create(tag, file_mode_).write_at(0, kTag);
  });
}

os::Fd Layout::open_entry(const Digest& key) const {
  const std::string name = path({key});
  return mount_.network ? open_afresh(name) : os::open_for_reading(name);
}

os::LockFile Layout::open_lock_file(const std::string& path) const {
  return creating(
      path, [&] { return os::LockFile([&] { return os::open_or_create(path, file_mode_); }); });
}

os::TemporaryFile Layout::new_temporary(mode_t mode) const {
  return creating(temporaries(), [&] { return os::TemporaryFile(temporaries(), mode); });
}

os::Fd Layout::new_unnamed() const {
  if (!writable() || mount_.network) return {};
  return creating(temporaries(), [&] { return os::create_unnamed(temporaries()); });
}

bool Layout::repair(const std::string& path, const os::Error& error) const {
  if (error.is(ENOENT) || error.is(ESTALE)) {
    const std::filesystem::path parent = std::filesystem::path(path).parent_path();
    // A new shard is the common case, and says nothing of the rest.
    if (!ItemName::parse(path.substr(parent.native().size() + 1))) create();
    os::make_directories(parent, os::directory_mode(file_mode_));
    return true;
  }
  // A link or an empty directory where one of our files belongs.
  if (path.ends_with('/')) return false;
  if (error.is(ELOOP)) return os::unlink(path);
  return error.is(EISDIR) && os::remove_directory(path);
}

}  // namespace hotstart::disk
