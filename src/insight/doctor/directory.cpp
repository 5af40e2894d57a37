#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/encoding/readable.hpp"
#include "core/disk/ledger.hpp"
#include "insight/doctor/checks.hpp"

namespace hotstart::doctor {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAnotherDirectory = "set HOTSTART_DIR to a directory that you can write";
/// Less than this is not room for even a few kernels.
constexpr std::uint64_t kLeastRoom = std::uint64_t{16} << 20;

fs::path nearest_existing(fs::path path) {
  while (!os::status(path) && path.has_relative_path()) path = path.parent_path();
  return path;
}

class DirectoryCheck {
 public:
  DirectoryCheck(const settings::Config& config, const fs::path& dir, Section& section)
      : config_(config),
        layout_(dir, config.file_mode()),
        existing_(nearest_existing(dir)),
        exists_(existing_ == dir),
        section_(section) {}

  void run() {
    if (!os::status(existing_).value_or(os::Status{}).is_directory()) {
      section_.add({Level::failure, "access", existing_.native() + " is no directory",
                    fmt::format("Move it away, or {}", kAnotherDirectory)});
      return;
    }
    check_access();
    if (exists_) check_rights();
    if (layout_.writable()) check_space();
    check_file_system();
    check_execution();
  }

 private:
  void check_access() {
    if (exists_) os::list_directory(existing_ / "v1", 1);
    if (!layout_.writable()) {
      if (exists_) return section_.add({Level::ok, "access", "it can be read"});
      return section_.add({Level::warning, "access", "it does not exist, and readonly is on",
                           "Set HOTSTART_DIR to the cache that was prepared for this job"});
    }
    // Where an entry would be written, or else the first directory on the way there.
    const fs::path place = nearest_existing(layout_.temporaries());
    try {
      os::TemporaryFile probe(place / "", 0600);
      probe.fd().write_at(0, "hotstart doctor");
      probe.finish_writing();
      section_.add({Level::ok, "access",
                    exists_ ? "it can be read and written" : "it will be made at first use"});
    } catch (const os::Error& error) {
      const bool is_full = error.is(ENOSPC) || error.is(EDQUOT);
      section_.add({Level::failure, "access",
                    fmt::format("nothing can be kept, as {} cannot be written: {}", place.native(),
                                error.code().message()),
                    fmt::format("{}, or {}",
                                is_full ? "Free some space or quota"
                                        : "Get the right to write there, turn on readonly",
                                kAnotherDirectory)});
    }
  }

  void check_rights() {
    const os::Status found = os::status(existing_).value();
    const std::string word = shell_word(layout_.dir());
    if ((found.mode & S_IWOTH) != 0) {
      section_.add({Level::failure, "rights",
                    "every user can write to it, and so tamper with the cache",
                    (found.mode & S_ISVTX) != 0 ? "Set HOTSTART_DIR to a directory of its own"
                                                : "chmod o-w " + word});
    } else if (((found.mode & S_IWGRP) != 0) != config_.shared && layout_.writable()) {
      section_.add(
          config_.shared
              ? Finding{Level::warning, "rights", "shared is on, but the group cannot write to it",
                        "chmod g+rwxs " + word}
              : Finding{Level::warning, "rights", "the group can write to it, but shared is off",
                        fmt::format("chmod g-w {}, or turn on shared if that is meant", word)});
    } else if (found.owner != ::geteuid() && found.owner != 0 && !config_.shared) {
      section_.add({Level::warning, "rights",
                    fmt::format("it belongs to user {}, whose entries are not used", found.owner),
                    "Use a directory of your own, or turn on shared if you trust that user"});
    } else {
      section_.add({Level::ok, "rights", fmt::format("its mode is {:04o}", found.mode & 07777)});
    }
  }

  void check_space() {
    struct statvfs disk{};
    if (::statvfs(existing_.c_str(), &disk) != 0 || disk.f_blocks == 0) return;
    const disk::Usage usage = disk::Ledger::read_total(layout_);
    const std::uint64_t bytes = std::max<std::int64_t>(usage.bytes, 0);
    const std::uint64_t entries = std::max<std::int64_t>(usage.entries, 0);
    const std::uint64_t free = std::uint64_t{disk.f_bavail} * disk.f_frsize;
    Finding space{
        .check = "space",
        .text = fmt::format("it holds {} of at most {}, and {} is free", readable_size(bytes),
                            readable_size(config_.max_size), readable_size(free)),
        .value = static_cast<double>(free)};
    if (bytes + free < config_.max_size) {
      space.level = bytes + free < kLeastRoom ? Level::failure : Level::warning;
      space.text += ", so the disk will fill before anything is evicted";
      space.fix = "Free some space, or lower max_size to less than " + readable_size(bytes + free);
    } else if (bytes > config_.max_size / 10 * 9 || entries > config_.max_entries / 10 * 9) {
      space.level = Level::note;
      space.text +=
          fmt::format(". With {} entries it is near a budget, and evicts", readable_count(entries));
      space.fix = "If hotstart why says that entries were evicted, raise max_size or max_entries";
    }
    section_.add(std::move(space));
    if (disk.f_files != 0 && entries + disk.f_favail < config_.max_entries) {
      section_.add(
          {disk.f_favail == 0 ? Level::failure : Level::warning, "inodes",
           fmt::format("there is room for only {} more files", readable_count(disk.f_favail)),
           fmt::format("Lower max_entries to less than {}", entries + disk.f_favail)});
    }
  }

  void check_file_system() {
    const std::string type = os::file_system_of(existing_);
    Finding finding{Level::note, "file_system", "it is on " + type};
    if (layout_.mount().network) {
      finding.text += ", which may be remote, so hits are slower and leases go by heartbeat";
      finding.fix = "Put dir on a local disk, and name this directory as a file:// remote";
    } else if (type == "tmpfs" || type == "ramfs") {
      finding.text += ", so it takes memory and is gone after a restart";
      finding.fix = "To keep it, put dir on a disk or set a remote";
    } else if (type == "overlay" || type == "fuse.fuse-overlayfs") {
      finding.text += ", so in a container it is gone when the container is";
      finding.fix = "To keep it, put dir on a volume or set a remote";
    } else {
      finding.level = Level::ok;
    }
    section_.add(std::move(finding));
  }

  void check_execution() {
    if (!layout_.mount().noexec) {
      return section_.add({Level::ok, "noexec", "its mount lets code be loaded"});
    }
    section_.add({Level::warning, "noexec",
                  "it is mounted noexec, so each process copies the libraries that it loads",
                  "Mount it without noexec, or set HOTSTART_DIR to a directory on another mount"});
  }

  const settings::Config& config_;
  disk::Layout layout_;
  /// The directory, or the nearest above it that is there.
  fs::path existing_;
  bool exists_;
  Section& section_;
};

}  // namespace

Section check_directory(const settings::Config& config, const settings::DirectoryChoice& choice) {
  Section section{"directory", choice.dir.value_or("")};
  if (!choice.warning.empty()) {
    const std::size_t advice = choice.warning.rfind(". Set ");
    section.add({choice.dir ? Level::warning : Level::failure, "default",
                 choice.warning.substr(0, advice), choice.warning.substr(advice + 2)});
  }
  try {
    if (choice.dir) DirectoryCheck(config, *choice.dir, section).run();
  } catch (const std::system_error& error) {
    section.add({Level::failure, "access", error.what(),
                 fmt::format("Get the right to read it, or {}", kAnotherDirectory)});
  }
  return section;
}

}  // namespace hotstart::doctor
