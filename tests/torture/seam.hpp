#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "base/os/interceptor.hpp"
#include "base/os/mount.hpp"
#include "base/os/syscall.hpp"
#include "campaign.hpp"

namespace hotstart::torture {

/// Returns the errno with which a system call of this thread fails, or 0.
inline thread_local std::function<int(os::Call)> saboteur;

/// The checker's own system calls must not fail.
template <class F>
auto unharmed(F action) {
  auto saved = std::exchange(saboteur, {});
  auto result = action();
  saboteur = std::move(saved);
  return result;
}

/// While it lives, disguises the file system of Host::network, and asks the `saboteur` about each
/// call.
class Seam final : public os::Interceptor {
 public:
  explicit Seam(const Site& site)
      : root_(site.root), network_(site.dir(Host::network)), scratch_(site.scratch()) {
    os::interceptor = this;
  }
  Seam(const Seam&) = delete;
  Seam& operator=(const Seam&) = delete;
  ~Seam() override { os::interceptor = nullptr; }

  int before(os::Call call, std::string_view path) override {
    // Where scratch directories go when TMPDIR fails. Nothing would sweep those of the killed.
    const bool is_spare_place = path.starts_with("/var/tmp/") || path.starts_with("/dev/shm/");
    if (is_spare_place && !path.starts_with(root_) && call != os::Call::stat) return EROFS;
    if (!saboteur) return 0;
    const auto ask = std::exchange(saboteur, {});
    const int error = ask(call);
    saboteur = ask;
    // Only a file server denies a file that exists.
    return os::means_absent(error) && path.starts_with(scratch_) ? EIO : error;
  }

  void describe_mount(std::string_view path, os::Mount& mount) override {
    mount.network |= path.starts_with(network_);
    mount.noexec = false;  // As /dev/shm often is. Nothing here is run.
  }

 private:
  std::string root_;
  std::string network_;
  std::string scratch_;
};

}  // namespace hotstart::torture
