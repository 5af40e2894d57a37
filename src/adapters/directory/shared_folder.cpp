#include "adapters/directory/shared_folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <utility>

#include "base/os/ownership.hpp"
#include "base/os/scratch.hpp"
#include "core/disk/layout.hpp"
#include "core/settings/directory.hpp"
#include "toolchain/use_log.hpp"

namespace hotstart::directory {
namespace {

constexpr std::uint64_t kTurnByte = 0;
constexpr std::uint64_t kUseByte = 1;
constexpr std::uint64_t kFirstJobByte = 2;
constexpr std::string_view kRunning = "r";
constexpr std::string_view kEnded = "-";
constexpr std::string_view kJobsSuffix = ".jobs";

std::string read_marks(const os::Fd& jobs) {
  std::string marks(jobs.status().size, '\0');
  jobs.read_at(0, marks.data(), marks.size());
  return marks;
}

/// Tools load code from the directory, and no other host may write to it: its writers could not
/// be seen from here.
bool suits(const std::filesystem::path& place) {
  const os::Mount mount = os::mount_of(place);
  return !mount.network && !mount.noexec;
}

std::optional<std::filesystem::path> folders_in_cache(const settings::Config& config, bool create) {
  const auto cache = settings::choose_directory(config, create).dir;
  if (!cache || config.readonly || !suits(*cache)) return std::nullopt;
  std::optional<std::filesystem::path> folders = *cache / "v1";
  if (create && !os::attempt([&] { disk::Layout(*cache, config.file_mode()).create(); })) {
    return std::nullopt;
  }
  if (config.shared) folders = os::private_directory_in(*folders, create);
  if (!folders || !os::is_writable(*folders)) return std::nullopt;
  *folders /= "directories";
  if (config.shared) return folders;
  if (os::others_can_replace(*folders)) return std::nullopt;
  // Another user could still make it first, so it is judged again once it is there.
  if (create) os::attempt([&] { os::make_directory(*folders, 0700); });
  return os::others_can_replace(*folders) ? std::nullopt : folders;
}

std::filesystem::path folders_directory(const settings::Config& config, bool create) {
  if (auto folders = folders_in_cache(config, create)) return *folders;
  for (const auto& place : os::ScratchDirectory::usual_places()) {
    if (!suits(place)) continue;
    if (const auto own = os::private_directory_in(place, create)) return *own / "directories";
  }
  throw os::Error(EACCES, "make a directory on a local disk that allows code (set TMPDIR to one)");
}

}  // namespace

SharedFolder::SharedFolder(Repository& store, const std::string& name) {
  const std::filesystem::path folders = folders_directory(store.config(), true);
  os::make_directories(folders, 0700);
  path_ = folders / name;
  await_turn(store);
  alone_ = jobs_.try_lock_byte(kUseByte);
  if (!jobs_.try_share_byte(kUseByte)) throw os::Error(EBUSY, "use", path_);
  set_mark();
  if (const auto found = os::link_status(path_); alone_ && found && !found->is_directory()) {
    os::unlink(path_);
  }
  os::make_directory(path_, 0700);
}

void SharedFolder::await_turn(Repository& store) {
  const std::string jobs = path_ + std::string(kJobsSuffix);
  bool announced = false;
  for (const os::Duration start = os::monotonic_now();;) {
    jobs_ = os::LockFile([&] { return os::open_or_create(jobs, 0600); });
    // A sweep may have removed the file before the lock was had.
    if (jobs_.try_lock_byte(kTurnByte) && jobs_.fd().status().links > 0) return;
    const os::Duration waited = os::monotonic_now() - start;
    if (waited > os::saturate(store.config().lease) && !std::exchange(announced, true)) {
      store.warn(path_, "waiting for another job, which is filling " + path_);
    }
    if (waited >= os::saturate(store.config().max_wait)) {
      throw os::Error(ETIMEDOUT, "wait any longer for another job to fill", path_);
    }
    os::sleep_for(std::chrono::milliseconds(5));
  }
}

void SharedFolder::set_mark() {
  own_byte_ = std::max(jobs_.fd().status().size, kFirstJobByte);
  if (alone_) {
    const std::string marks = read_marks(jobs_.fd());
    was_in_order_ = !marks.empty() && marks.find(kRunning) == std::string::npos;
    jobs_.fd().truncate(0);
    own_byte_ = kFirstJobByte;
  }
  if (!jobs_.try_lock_byte(own_byte_)) throw os::Error(EBUSY, "use", path_);
  jobs_.fd().write_at(own_byte_, kRunning);
}

void SharedFolder::end_turn() {
  jobs_.unlock_byte(kTurnByte);
  for_programs_ = os::Fd(::fcntl(jobs_.fd().get(), F_DUPFD, STDERR_FILENO + 1));
}

bool SharedFolder::has_had_peers() const {
  return !alone_ || jobs_.fd().status().size > own_byte_ + 1;
}

bool SharedFolder::peer_was_killed() {
  const os::Fd& jobs = jobs_.fd();
  std::string marks = read_marks(jobs);
  bool found = false;
  for (std::uint64_t byte = kFirstJobByte; byte < marks.size(); ++byte) {
    if (marks[byte] != kRunning[0] || byte == own_byte_ || killed_.contains(byte) ||
        !jobs_.try_share_byte(byte)) {
      continue;
    }
    jobs.read_at(byte, &marks[byte], 1);  // It may have ended in order just now.
    jobs_.unlock_byte(byte);
    if (marks[byte] == kRunning[0]) found = killed_.insert(byte).second;
  }
  return found;
}

void SharedFolder::leave_in_order() { jobs_.fd().write_at(own_byte_, kEnded); }

void remove_idle_folders(const settings::Config& config, os::Duration idle) noexcept {
  os::attempt([&] {
    const std::filesystem::path folders = folders_directory(config, false);
    for (const std::string& name : os::list_directory(folders)) {
      if (!name.ends_with(kJobsSuffix)) continue;
      const std::string jobs = folders / name;
      os::attempt([&] {
        const auto status = os::link_status(jobs);
        if (!status || abs(os::wall_now() - status->modified) < idle) return;
        if (const os::LockFile unused = os::LockFile::take_abandoned(jobs)) {
          const std::string folder = jobs.substr(0, jobs.size() - kJobsSuffix.size());
          os::remove_tree(folder);
          os::unlink(folder + std::string(toolchain::kUseLogSuffix));
          os::unlink(jobs);
        }
      });
    }
  });
}

}  // namespace hotstart::directory
