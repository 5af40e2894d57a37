#include "core/entry/private_files.hpp"

#include <fmt/core.h>

#include <atomic>
#include <map>
#include <mutex>

#include "base/os/fork.hpp"
#include "base/os/mount.hpp"
#include "base/os/scratch.hpp"
#include "base/os/temporary_file.hpp"

namespace hotstart::entry {
namespace {

/// The loader takes two libraries with one path for the same, so no path may come twice.
std::atomic<std::uint64_t> next_serial{0};

// Descriptor numbers do come twice. Writing a serial number in steps of "/" and "./" keeps each
// path distinct.
std::string unique_path_of(const os::Fd& file) {
  std::string steps;
  for (std::uint64_t rest = next_serial++; rest != 0; rest >>= 1)
    steps += (rest & 1) != 0 ? "./" : "/";
  return fmt::format("/proc/self/fd/{}{}", steps, file.get());
}

/// One for the process, for as long as any entry has files in it.
std::shared_ptr<const os::ScratchDirectory> common_directory() {
  static constinit detail::Mutex mutex;
  static auto* const latest = new std::weak_ptr<const os::ScratchDirectory>;
  const std::lock_guard lock(mutex);
  auto directory = latest->lock();
  if (!directory || directory->inherited() || !os::status(directory->path())) {
    auto places = os::ScratchDirectory::usual_places();
    std::erase_if(places, [](const auto& place) { return os::mount_of(place).noexec; });
    *latest = directory = std::make_shared<const os::ScratchDirectory>(places);
  }
  return directory;
}

}  // namespace

class PrivateFiles::Place {
 public:
  Place() = default;
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() {
    if (parent_ && !inherited()) os::attempt([&] { os::remove_tree(directory_); });
  }

  /// The parent of a fork removes its files when it pleases.
  [[nodiscard]] bool inherited() const noexcept { return generation_ != os::fork_generation(); }

  MemberFile place(const Member& member, std::string_view content) {
    Known& known = files_[member.name];
    MemberFile file{known.path, known.verified, known.descriptor.lock()};
    if ((file.descriptor || !known.is_in_memory) && file.unchanged()) return file;
    if (!os::attempt([&] { file = in_directory(member, content); }))
      file = in_memory(member, content);
    known = {file.path, file.verified, file.descriptor, file.descriptor != nullptr};
    return file;
  }

 private:
  struct Known {
    std::filesystem::path path;
    os::Status verified;
    std::weak_ptr<const os::Fd> descriptor;
    bool is_in_memory = false;
  };

  MemberFile in_directory(const Member& member, std::string_view content) {
    if (!parent_ || !os::status(directory_)) {
      parent_ = common_directory();
      directory_ = parent_->path() / std::to_string(next_serial++);
      os::make_directory(directory_, 0700);
    }
    const std::filesystem::path path = directory_ / file_name(member.name);
    os::TemporaryFile file(directory_ / ".", member_mode(member, 0600));
    file.fd().write_at(0, content);
    file.publish(path);
    return {path, file.fd().status()};
  }

  static MemberFile in_memory(const Member& member, std::string_view content) {
    const auto file = std::make_shared<const os::Fd>(os::create_anonymous("hotstart"));
    file->write_at(0, content);
    file->set_mode(member_mode(member, 0600));
    return {unique_path_of(*file), file->status(), file};
  }

  std::uint64_t generation_ = os::fork_generation();
  std::shared_ptr<const os::ScratchDirectory> parent_;
  std::filesystem::path directory_;
  std::map<std::string_view, Known> files_;
};

PrivateFiles::PrivateFiles() noexcept = default;

PrivateFiles::~PrivateFiles() = default;

MemberFile PrivateFiles::place(const Member& member, std::string_view content) {
  const std::lock_guard lock(mutex_);
  if (!place_ || place_->inherited()) place_ = std::make_unique<Place>();
  return place_->place(member, content);
}

}  // namespace hotstart::entry
