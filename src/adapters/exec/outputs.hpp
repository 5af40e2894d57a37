#pragma once

// What a command left behind, as the members of an entry: "stdout", "stderr", "output.N" for the
// content of each file, and a list of them all:
//
//   outputs = (number(kind) string(path) string(a link's target) number(mode))*

#include <cstdint>
#include <functional>
#include <string>

#include "base/os/process.hpp"
#include "hotstart/entry.hpp"
#include "hotstart/files.hpp"
#include "toolchain/observer.hpp"
#include "toolchain/roots.hpp"
#include "toolchain/words.hpp"

namespace hotstart::exec {

using toolchain::Words;

struct Output {
  std::string path;
  /// As Roots::abstract_destination gives it.
  std::string destination;
  /// Its text is restored with the caller's roots.
  bool is_depfile = false;
  /// It has the mode of an older file, so the mode of a new one is not known.
  bool is_rewritten = false;
};

/// Throws Uncacheable if a command that ran for `spent` has dated one of these itself.
void check_times(const Words& outputs, os::Duration spent);

/// Throws Uncacheable for an output that a restore could not make as it is.
void store_outputs(const std::vector<Output>& outputs, const os::Outcome& outcome,
                   toolchain::Roots& roots, toolchain::Observer& observer, Files& files);

enum class Modes : std::uint8_t {
  stored,
  by_umask,  ///< As a compiler creates them: only whether a file is a program comes from the entry.
};

/// False if an output's name is taken by something that a restore must not replace, such as a
/// device, a link, or a file whose mode the command might have kept.
bool can_restore(const Entry& entry, const toolchain::Roots& roots, Modes modes);

Words paths_of_outputs(const Entry& entry, const toolchain::Roots& roots);

/// Writes all files under temporary names, then renames them, so that none is ever seen in part.
/// Returns what the command printed. Throws os::Error, and then leaves no directory of its own.
os::Outcome restore_outputs(const Entry& entry, const toolchain::Roots& roots, Modes modes);

}  // namespace hotstart::exec
