#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/os/file.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// Whether the name means something else in each process, even where it leads to a plain file.
bool is_virtual(std::string_view path);

/// The status of what is at `path`, or nothing if that cannot be had for any reason.
std::optional<os::Status> peek(const std::string& path);

/// Whether something is at `path`, and one of `others` is that under any spelling.
bool names_one_of(const std::string& path, const Words& others);

/// The text at `path`. Empty if that is no file. Throws Uncacheable if it is very large.
std::string read_source(const std::string& path);

/// The files that a compile reads, and the places where a new file would change its result.
/// Paths are spelled as the compiler spells them, so a relative one stays relative.
struct Inputs {
  std::set<std::string> present;
  std::set<std::string> absent;
  /// What was seen at these paths, which the command may have changed since. See
  /// entry::status_of and entry::listing_of.
  std::map<std::string, std::string> statuses;
  std::map<std::string, std::string> listings;
  /// The digests of some present files, from just before they were read. Their dates may be wrong.
  std::map<std::string, std::string> contents;
  /// Absolute paths that the text of a source or a header names.
  Words spelled_out;
  /// A plugin or a wrapper that may read more than these, if the compile has one and is not traced.
  std::string unknown_reader;

  /// Records `path` if it is a file, and returns whether it is.
  bool add_file(const std::string& path);
  /// Records the file at `path`, or else what is there instead. Returns whether there is one.
  bool look(const std::string& path);
  /// Looks for any of `names` in each directory in turn, and returns the first that is there.
  std::optional<std::string> search(const Words& directories, const Words& names);
  /// Records the files that arguments name. Throws Uncacheable if one is a pipe or a device.
  void add_named_files(const Words& arguments);
  void forget(const std::function<bool(const std::string&)>& unwanted);
};

}  // namespace hotstart::toolchain
