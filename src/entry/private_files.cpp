#include "entry/private_files.hpp"

#include <fmt/core.h>

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "os/fork.hpp"
#include "os/mount.hpp"
#include "os/scratch.hpp"
#include "os/temporary_file.hpp"

namespace hotstart::entry {
namespace {

// The loader takes two libraries with one path for the same, so no path may come twice, though
// descriptor numbers do. Writing a serial number in steps of "/" and "./" keeps each distinct.
std::string unique_path_of(const os::Fd& file) {
  static std::atomic<std::uint64_t> serial{0};
  std::string steps;
  for (std::uint64_t rest = serial++; rest != 0; rest >>= 1) steps += (rest & 1) != 0 ? "./" : "/";
  return fmt::format("/proc/self/fd/{}{}", steps, file.get());
}

}  // namespace

class PrivateFiles::Place {
 public:
  /// The parent of a fork removes its files when it pleases.
  [[nodiscard]] bool inherited() const noexcept { return generation_ != os::fork_generation(); }

  MemberFile place(const Member& member, std::string_view content) {
    MemberFile& file = files_[member.name];
    if (file.unchanged()) return file;
    if (!os::attempt([&] { file = in_directory(member, content); }))
      file = in_memory(member, content);
    return file;
  }

 private:
  MemberFile in_directory(const Member& member, std::string_view content) {
    if (!directory_ || !os::status(directory_->path())) {
      auto places = os::ScratchDirectory::usual_places();
      std::erase_if(places, [](const auto& place) { return os::mount_of(place).noexec; });
      directory_.emplace(places);
    }
    const std::filesystem::path path = directory_->path() / file_name(member.name);
    os::TemporaryFile file(directory_->path() / ".", member_mode(member, 0600));
    file.fd().write_at(0, content);
    file.publish(path);
    return {path, file.fd().status()};
  }

  MemberFile in_memory(const Member& member, std::string_view content) {
    const os::Fd& file = anonymous_.emplace_back(os::create_anonymous("hotstart"));
    file.write_at(0, content);
    file.set_mode(member_mode(member, 0600));
    return {unique_path_of(file), file.status()};
  }

  std::uint64_t generation_ = os::fork_generation();
  std::optional<os::ScratchDirectory> directory_;
  std::vector<os::Fd> anonymous_;
  std::map<std::string_view, MemberFile> files_;
};

PrivateFiles::PrivateFiles() noexcept = default;

PrivateFiles::~PrivateFiles() = default;

MemberFile PrivateFiles::place(const Member& member, std::string_view content) {
  const std::lock_guard lock(mutex_);
  if (!place_ || place_->inherited()) place_ = std::make_unique<Place>();
  return place_->place(member, content);
}

}  // namespace hotstart::entry
