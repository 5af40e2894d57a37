#pragma once

// What each system call means for a cache. One that is not known here cannot be replayed.

#include <cstdint>
#include <memory>
#include <string>

#include "base/os/file.hpp"

namespace hotstart::toolchain {

struct Call {
  enum class Kind : std::uint8_t {
    unknown,
    harmless,
    transfer,  ///< Moves data through the descriptors `directory` and `path`.
    open,
    open_how,  ///< `flags` points to them.
    look,
    look_at_link,
    enter,
    list,
    execute,
    create,
    remove,
    rename,
    link,
    update,
    update_link,
    socket,
    connect,
    signal,
    host_name,
    control,  ///< prctl.
    trace,
  };
  static constexpr int kNone = -1;

  Kind kind = Kind::unknown;
  /// These three are positions among the arguments. The second name of a rename or a link follows
  /// the first in the same form.
  int directory = kNone;
  int path = kNone;
  int flags = kNone;
};

/// `architecture` is as the kernel's audit interface names it.
Call call_numbered(std::uint32_t architecture, std::uint64_t number);
std::string name_of_call(std::uint32_t architecture, std::uint64_t number);

/// A seccomp filter that stops a process for its tracer at every call but the harmless ones and
/// the transfers.
class Filter {
 public:
  /// With `has_notices`, the calls that only look give notices instead. Throws os::Error.
  explicit Filter(bool has_notices);

  /// For good, and for all descendants. Without a tracer, their calls then fail. The notices go to
  /// the other end of `line`, if that is open.
  [[nodiscard]] bool apply(const os::Fd& line) const noexcept;

 private:
  bool has_notices_;
  std::unique_ptr<void, void (*)(void*)> context_;
};

}  // namespace hotstart::toolchain
