#include "base/os/scratch.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <string>

#include "base/os/identity.hpp"

namespace hotstart::os {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kOwnerSuffix = ".owner";

// Hosts may share a temporary directory without sharing its locks, so each sweeps only its own.
std::string name_prefix() { return fmt::format("scratch-{}-", host_name()); }

void remove_abandoned(const fs::path& parent) {
  const std::string prefix = name_prefix();
  for (const std::string& name : list_directory(parent, 256)) {
    if (!name.starts_with(prefix) || !name.ends_with(kOwnerSuffix)) continue;
    const std::string owner = parent / name;
    attempt([&] {
      if (const LockFile abandoned = LockFile::take_abandoned(owner)) {
        remove_tree(owner.substr(0, owner.size() - kOwnerSuffix.size()));
        unlink(owner);
      }
    });
  }
}

}  // namespace

std::optional<fs::path> private_directory_in(const fs::path& parent, bool create) {
  fs::path path = parent / fmt::format("hotstart-{}", ::geteuid());
  std::optional<Status> found;
  attempt([&] {
    found = link_status(path);
    if (found || !create) return;
    make_directory(path, 0700);
    found = link_status(path);
  });
  if (!found || !found->is_directory() || found->owner != ::geteuid() ||
      (found->mode & (S_IWGRP | S_IWOTH)) != 0) {
    return std::nullopt;
  }
  return path;
}

std::vector<fs::path> ScratchDirectory::usual_places() {
  return {temporary_directory(), "/var/tmp", "/dev/shm"};
}

ScratchDirectory::ScratchDirectory(const std::vector<fs::path>& places) {
  for (const fs::path& place : places) {
    if (attempt([&] { create_in(place); })) return;
  }
  throw Error(EACCES, "make a scratch directory (set TMPDIR to a writable one) in",
              temporary_directory().native());
}

void ScratchDirectory::create_in(const fs::path& place) {
  const auto parent = private_directory_in(place, true);
  if (parent) remove_abandoned(*parent);
  std::string owner;
  owner_ = LockFile::create_held(
      [&] {
        path_ = parent.value_or(place) / (name_prefix() + random_name());
        return owner = path_.native() + std::string(kOwnerSuffix);
      },
      0600);
  try {
    if (!make_directory(path_, 0700)) throw Error(EEXIST, "create", path_.native());
  } catch (const Error&) {
    unlink(owner);
    throw;
  }
}

ScratchDirectory::~ScratchDirectory() {
  if (inherited()) return;
  attempt([&] {
    remove_tree(path_);
    unlink(path_.native() + std::string(kOwnerSuffix));
  });
}

}  // namespace hotstart::os
