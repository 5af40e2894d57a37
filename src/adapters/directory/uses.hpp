#pragma once

// Nothing shows which of a tool's files came from which input. So each depends on all that the jobs
// in its directory had used when it was published, and on the conditions of the files that they
// found there.
//
// Drawback: after an edit to one header, files that never included it are made again too.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "adapters/directory/place.hpp"
#include "base/os/file.hpp"
#include "core/entry/conditions.hpp"
#include "toolchain/use_log.hpp"

namespace hotstart::directory {

/// Each is an encoded entry::Condition, whose roots are those of a Place.
using Conditions = std::set<std::string, std::less<>>;

std::string encode(const Conditions& conditions);
/// Throws wire::Malformed.
Conditions conditions_in(std::string_view bytes);
/// Why one of them does not hold. Empty if all do.
std::string failure_of(const Conditions& conditions, const Place& place);

/// Reads the use log of a directory, and makes conditions of it. What the jobs made themselves is
/// left out: the directory, their temporary files, and the sources that they wrote.
class Uses {
 public:
  /// `directory` has no links in its path.
  explicit Uses(std::string directory);

  /// Takes in what has been added to the log.
  void catch_up();

  /// Of the latest job. Unset if the log has none, or is gone.
  [[nodiscard]] const std::optional<Place>& place() const noexcept { return place_; }
  /// Why `conditions` may not be all. Empty if they are.
  [[nodiscard]] std::string gap() const;
  /// Why they may not be what was used, or no longer hold. Empty if all is well.
  [[nodiscard]] std::string change() const;
  [[nodiscard]] Conditions conditions() const;
  /// How often that process has opened a file of the directory for writing.
  [[nodiscard]] std::size_t writes(int process, const std::string& name) const;
  /// Whether a process that writes to the log made that file of the directory, or a folder above
  /// it.
  [[nodiscard]] bool has_maker_of(std::string_view name) const;

 private:
  using Kind = toolchain::Use::Kind;

  struct Input {
    Kind use;
    /// Without links.
    std::string real;
    std::string digest{};
    std::string change{};
  };

  void take(const toolchain::Use& use, std::string text);
  void take_program(const std::string& path, os::Duration time);
  void take_made(const std::string& path);
  void take_input(Kind use, const std::string& path, os::Duration time);
  void take_texts_that_name_inputs();
  [[nodiscard]] bool is_jobs_own(const std::string& real) const;

  std::string directory_;
  os::Fd log_;
  std::uint64_t offset_ = 0;
  std::optional<Place> place_;
  os::Duration job_began_{};
  std::int64_t compiles_under_way_ = 0;
  std::string unknown_;
  Conditions inherited_;
  std::map<std::string, Input> inputs_;
  std::set<std::string> made_;
  /// Other files, with the time of their first use.
  std::map<std::string, os::Duration> texts_;
  /// The words by which a text could lead to an input.
  std::set<std::string, std::less<>> names_;
  /// One of them has a root's path in it, and would lead there from a copy too.
  bool is_tied_ = false;
  std::map<std::pair<int, std::string>, std::size_t> writes_;
};

}  // namespace hotstart::directory
