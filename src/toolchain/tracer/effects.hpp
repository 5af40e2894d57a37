#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "base/os/file.hpp"
#include "toolchain/tracer/resolver.hpp"
#include "toolchain/tracer/trace.hpp"

namespace hotstart::toolchain {

/// Turns a command's uses of paths into what it depended on and what it left behind. It is told of
/// each use while the call has yet to happen, and shares the directory in which the command
/// started. Any function throws Uncacheable for a use that cannot be replayed.
class Effects {
 public:
  /// Is given each file as it is first read.
  using OnRead = std::function<void(const std::string& path)>;

  struct Name {
    std::string path;
    bool follow = true;
    pid_t thread = 0;
    /// Whether this program writes the same whether or not it finds an older output.
    bool overwrites = false;
  };

  enum class Use : std::uint8_t { look, enter, read, execute, list };
  enum class Edit : std::uint8_t {
    replace,  ///< Nothing remains of what was there.
    create,   ///< Fails if anything is there.
    update,
    append,
    remove,
    move_away,
  };

  /// An edit that was asked for.
  struct Change {
    Name name;
    Edit edit{};
    Resolver::Way way{};
    std::optional<os::Status> before{};
  };

  /// A compiler takes no notice of a file's mode, nor of whether it is a link.
  Effects(bool is_compiler, OnRead on_read);

  /// `path` from the starting directory if it is in there.
  [[nodiscard]] std::string shortened(const std::string& path) const;

  /// Returns where the name leads, if that is one of a process's descriptors.
  std::optional<Resolver::Way> use(const Name& name, Use use);
  /// Nothing for what is no file, such as /dev/null.
  std::optional<Change> prepare(const Name& name, Edit edit);
  /// For a call that has succeeded.
  void commit(const Change& change);
  /// For one that has failed.
  void abandon(const Change& change);

  void finish(Trace& trace);

 private:
  struct Sight {
    std::string end;
    std::string status;
    /// All who looked overwrite.
    bool is_indifferent = true;
  };

  static std::string mark_of(const Name& name, Use use);
  [[nodiscard]] bool is_input(const std::string& end, Use use) const;
  [[nodiscard]] bool is_made(std::string end) const;
  void note_content(const std::string& path, const os::Status& file);
  void note_status(std::string path, const Name& name);
  void note_listing(const std::string& path, const std::string& end);
  void finish_change(const Change& change, Trace& trace);
  void finish_sights(Inputs& inputs) const;

  bool is_compiler_;
  OnRead on_read_;
  std::string directory_;
  Resolver resolver_;
  /// For each use of a name, whether nothing was there.
  std::unordered_map<std::string, bool> seen_;
  /// The first change of each end.
  std::map<std::string, Change> changes_;
  std::unordered_set<std::string> made_;
  /// These by path.
  std::map<std::string, Sight> sights_;
  std::map<std::string, std::string> listings_;
  std::map<std::string, std::string> contents_;
  /// From path to end.
  std::map<std::string, std::string> read_;
  /// By device.
  std::map<std::uint64_t, bool> dated_by_writers_;
};

}  // namespace hotstart::toolchain
