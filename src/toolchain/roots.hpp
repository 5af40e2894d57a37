#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hotstart/cache.hpp"
#include "toolchain/inputs.hpp"
#include "toolchain/words.hpp"

namespace hotstart::toolchain {

/// The directories that a compile may be moved from: its working directory, a toolchain's prefix,
/// an include directory.
///
/// A key names them by number, so a copy elsewhere has the same key. But a result may depend on
/// where one was, through `__FILE__`, debug information or an absolute `#include`. It is then
/// *tied* to that root: the root's path is one of its conditions.
class Roots {
 public:
  /// `here` has the names of the working directory, if that matters: first the one that the
  /// arguments use, and last the one without links.
  /// Of `candidates` it keeps the outermost that exist, but none of the system's directories, which
  /// compilers search wherever they are installed.
  explicit Roots(const Words& candidates, const Words& here = {});

  /// Lets an output's random name change as a root may. The result is tied to it likewise, and
  /// also if the compile looked for a file with that name.
  void add_random_name(std::string name);

  /// `path` for a key: the number of its root and the rest, or else the path as it is.
  Value portable(const std::string& path);
  /// `text` for a key as it is. Any root that it mentions is then not free to move.
  Value literal(const std::string& text);
  /// An argument for a key, with a mark for each root. One that defines a macro is literal.
  std::string abstract_argument(const std::string& argument);
  /// A message or a depfile with such marks. It is tied to the roots that it still mentions.
  std::string abstract_output(std::string_view text);
  /// The reverse of these two, for this caller's roots.
  [[nodiscard]] std::string concrete(std::string_view text) const;

  /// What a lookup needs, to judge the conditions that `record` gives.
  [[nodiscard]] Options for_this_place(Options options) const;
  Claim claim(Cache& cache, const Key& key, Options options) const {
    return cache.claim(key, for_this_place(std::move(options)));
  }

  /// For what a compile read: a root that this mentions is not free to move.
  void note_input(std::string_view text);
  /// Tie the result to each root that this part of it mentions.
  void note_output(std::string_view text);
  /// The same, but for the roots that are below `directory`.
  void note_output_outside(std::string_view text, const std::string& directory);
  /// For a program that may print a root's last name alone.
  void note_last_names(std::string_view text);
  void tie_to_all() noexcept;
  /// To those that hold one of `paths`.
  void tie_to_holders(const Words& paths);
  [[nodiscard]] bool holds(std::string_view path) const;
  /// Whether one of the absolute `paths` is in a root to which the result is not tied.
  [[nodiscard]] bool may_move(const Words& paths) const;

  /// How `path` is named in an entry that is restored elsewhere. `derives` is as for `record`.
  std::string abstract_destination(const std::string& path, bool derives);

  /// Adds `inputs` and the ties to `files`. With `derives`, the program may have worked out any
  /// path from any root, as a script does with `dirname` and `cd ..`.
  void record(const Inputs& inputs, bool derives, Files& files);

 private:
  struct Root {
    /// For conditions. The working directory's is "place".
    std::string label;
    /// Marks stand for the first.
    Words names;
    std::string physical;
    bool is_here = false;
    /// It is a part of a file's name, and no directory.
    bool is_name = false;
    bool is_mentioned = false;
    bool is_tied = false;
    bool is_tied_by_last_name = false;

    [[nodiscard]] bool holds(std::string_view path) const;
    [[nodiscard]] bool appears_in(std::string_view text) const;
    [[nodiscard]] std::string place() const;
  };

  std::string abstract(std::string_view text, bool in_output);
  /// Of the roots that no mark can stand for, since a depfile would have to escape them.
  [[nodiscard]] std::string odd_names() const;
  /// Each path that a compile in another place could take `path` for.
  Words spellings(const std::string& path, bool derives);

  /// The working directory comes first, and a name last.
  std::vector<Root> roots_;
  bool has_marked_output_ = false;
};

/// Whether it is nvcc's `-lineinfo`.
bool asks_for_line_info(std::string_view word);

/// Whether options compress or hash the parts of an output in which Roots would look for paths.
bool hides_paths(const Words& arguments);

/// Gives all of a file to `look`, in parts that overlap by more than any path's length.
void scan_file(const std::string& path, const std::function<void(std::string_view)>& look);

}  // namespace hotstart::toolchain
