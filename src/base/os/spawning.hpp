#pragma once

// What the ways of starting a program share.

#include <csignal>
#include <string>
#include <vector>

#include "base/os/file.hpp"
#include "base/os/process.hpp"

namespace hotstart::os {

/// A shell reports a signal as this plus its number.
constexpr int kSignalStatus = 128;

struct Pipe {
  Fd read_end;
  Fd write_end;

  static Pipe open();
  /// Appends what the pipe holds now, without waiting. Returns whether it held anything.
  bool drain(std::string& text) const;
};

/// Two connected sockets. Each sees the other close.
struct Line {
  Fd near_end;
  Fd far_end;

  static Line open();
};

/// These two end in a null pointer, and point into `launch`.
std::vector<char*> arguments_of(const Launch& launch);
std::vector<char*> environment_of(const Launch& launch);

/// For a forked child: gives it the standard streams that `launch` asks for.
void redirect(const Launch& launch, const Pipe& out, const Pipe& err) noexcept;

/// Sets the status and the signal from what `waitid` said.
void note_end(const siginfo_t& end, Outcome& outcome) noexcept;

/// Empty without /proc.
std::vector<int> open_descriptors();

/// The umask. No other thread may be creating a file.
mode_t file_creation_mask() noexcept;

/// Takes the numbers of the standard streams that are closed, so that no file gets one and is then
/// printed to. They still refuse reads and writes, and a child finds them closed.
void reserve_standard_descriptors() noexcept;

/// Points what this process inherited, other than stderr, at /dev/null. Whoever waits for the job
/// to close a pipe or a socket then need not wait for this process too.
void release_inherited_descriptors() noexcept;

}  // namespace hotstart::os
