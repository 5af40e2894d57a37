#include "adapters/exec/outputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "adapters/exec/nvcc_names.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/identity.hpp"
#include "base/os/spawning.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::exec {
namespace {

namespace fs = std::filesystem;

constexpr const char* kList = "outputs";

/// The numbers are stored.
enum class Kind : std::uint8_t { file, depfile, link, directory, rewritten };

constexpr mode_t kModeBits = 07777;

struct Row {
  Kind kind{};
  std::string path;
  std::string target;
  mode_t mode = 0;

  bool operator==(const Row&) const = default;
};

std::string member_name(std::size_t index) { return "output." + std::to_string(index); }

std::vector<Row> parse_rows(std::string_view bytes) {
  std::vector<Row> rows;
  for (wire::Reader list(bytes); !list.done();) {
    rows.push_back({static_cast<Kind>(list.number()), std::string(list.string()),
                    std::string(list.string()), static_cast<mode_t>(list.number())});
  }
  return rows;
}

std::vector<Row> rows_of(const Entry& entry, const toolchain::Roots& roots) {
  std::vector<Row> rows = parse_rows(entry.text(kList));
  for (Row& row : rows) row.path = roots.concrete(row.path);
  return rows;
}

/// An audit's run may find an older output where the stored run found none.
std::vector<Row> as_if_new(std::string_view bytes) {
  std::vector<Row> rows = parse_rows(bytes);
  for (Row& row : rows) {
    if (row.kind == Kind::rewritten) row.kind = Kind::file;
  }
  return rows;
}

mode_t mode_of(const Row& row, Modes modes) {
  const mode_t most = (row.mode & 0111) != 0 ? 0777 : 0666;
  return modes == Modes::by_umask ? most & ~os::file_creation_mask() : row.mode;
}

/// gfortran leaves such a file as it is, so that make does not build its users again.
bool is_unchanged_module(const std::string& path, std::string_view content) {
  return (path.ends_with(".mod") || path.ends_with(".smod")) && os::read_file(path) == content;
}

/// A file beside `destination` that is removed unless it is committed.
class Replacement {
 public:
  explicit Replacement(std::string destination)
      : destination_(std::move(destination)),
        path_(toolchain::path_in(toolchain::directory_of(destination_),
                                 ".hotstart-" + os::random_name())) {}
  Replacement(Replacement&& other) noexcept
      : destination_(std::move(other.destination_)), path_(std::exchange(other.path_, {})) {}
  Replacement& operator=(Replacement&&) = delete;
  ~Replacement() {
    if (!path_.empty()) os::attempt([&] { os::unlink(path_); });
  }

  void write(std::string_view content, mode_t mode) const {
    const os::Fd file = os::create_exclusive(path_, 0600);
    if (!file) throw os::Error(EEXIST, "create", path_);
    file.write_at(0, content);
    file.set_mode(mode);
    file.check_close();
  }

  void link_to(const std::string& target) const { fs::create_symlink(target, path_); }

  /// As a compiler does, it removes the old file first. A rename over one makes ext4 write at once.
  void commit() {
    os::unlink(destination_);
    os::rename(path_, destination_);
    path_.clear();
  }

 private:
  std::string destination_;
  std::string path_;
};

}  // namespace

void check_times(const Words& outputs, os::Duration spent) {
  constexpr std::chrono::seconds kCoarsestTick{2};
  for (const std::string& path : outputs) {
    const auto status = os::link_status(path);
    if (status && abs(status->changed - status->modified) > spent + kCoarsestTick) {
      throw toolchain::Uncacheable("it gives " + path + " a time of its own");
    }
  }
}

void store_outputs(const std::vector<Output>& outputs, const os::Outcome& outcome,
                   toolchain::Roots& roots, toolchain::Observer& observer, Files& files) {
  std::string list;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& path = outputs[i].path;
    const os::Status status = os::link_status(path).value_or(os::Status{});
    Kind kind = Kind::directory;
    std::string target;
    if (status.is_link()) {
      kind = Kind::link;
      target = fs::read_symlink(path);
      observer.examine_output(target, files);
    } else if (status.is_file() && status.links > 1) {
      throw toolchain::Uncacheable("the output " + path + " has another name too");
    } else if (status.is_file() && outputs[i].is_depfile) {
      kind = Kind::depfile;
      files.add(member_name(i), roots.abstract_output(os::read_file(path).value_or("")));
    } else if (status.is_file()) {
      kind = outputs[i].is_rewritten ? Kind::rewritten : Kind::file;
      if (outputs[i].is_rewritten) {
        files.depends_on_check("an older " + outputs[i].destination,
                               fmt::format("mode {:o}", status.mode & kModeBits));
      }
      observer.examine_output_file(path, files);
      files.add(member_name(i), File(path));
    } else if (!status.is_directory()) {
      throw toolchain::Uncacheable("the output " + path + " is not a plain file");
    }
    observer.examine_output(roots.abstract_output(toolchain::file_name(path)), files);
    wire::put_number(list, static_cast<std::uint64_t>(kind));
    wire::put_string(list, outputs[i].destination);
    wire::put_string(list, target);
    wire::put_number(list, status.mode & kModeBits);
  }
  observer.examine_output(outcome.out, files);
  const std::string messages = roots.abstract_output(outcome.err);
  observer.examine_output(messages, files);
  files.compare_with([](std::string_view name, std::string_view stored, std::string_view fresh) {
    return name == kList ? as_if_new(stored) == as_if_new(fresh)
                         : without_nvccs_names(stored) == without_nvccs_names(fresh);
  });
  files.add(kList, list).add("stdout", outcome.out).add("stderr", messages);
}

bool can_restore(const Entry& entry, const toolchain::Roots& roots, Modes modes) {
  return std::ranges::all_of(rows_of(entry, roots), [&](const Row& row) {
    const auto there = os::link_status(row.path);
    if (!there) return row.kind != Kind::rewritten;
    if (row.kind == Kind::link) return there->is_file() || there->is_link();
    // The command may write into the older file, which then keeps its mode and its other names.
    return there->is_file() && row.kind != Kind::directory && there->links == 1 &&
           (there->mode & kModeBits) == mode_of(row, modes);
  });
}

Words paths_of_outputs(const Entry& entry, const toolchain::Roots& roots) {
  Words paths;
  for (Row& row : rows_of(entry, roots)) paths.push_back(std::move(row.path));
  return paths;
}

os::Outcome restore_outputs(const Entry& entry, const toolchain::Roots& roots, Modes modes) {
  std::vector<Row> rows = rows_of(entry, roots);
  for (Row& row : rows) row.mode = mode_of(row, modes);
  std::vector<const Row*> directories;
  try {
    std::vector<Replacement> replacements;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto& [kind, path, target, mode] = rows[i];
      if (kind == Kind::directory) {
        if (fs::create_directory(path)) directories.push_back(&rows[i]);
      } else if (kind == Kind::link) {
        replacements.emplace_back(path).link_to(target);
      } else if (kind == Kind::depfile) {
        replacements.emplace_back(path).write(roots.concrete(entry.text(member_name(i))), mode);
      } else if (!is_unchanged_module(path, entry.text(member_name(i)))) {
        replacements.emplace_back(path).write(entry.text(member_name(i)), mode);
      }
    }
    for (Replacement& replacement : replacements) replacement.commit();
  } catch (const std::system_error&) {
    std::error_code ignored;
    for (const Row* made : directories) fs::remove_all(made->path, ignored);
    throw;
  }
  // Last, and from the inside out, since a mode may forbid writing.
  std::ranges::reverse(directories);
  for (const Row* made : directories)
    fs::permissions(made->path, static_cast<fs::perms>(made->mode));
  return {.out = std::string(entry.text("stdout")), .err = roots.concrete(entry.text("stderr"))};
}

}  // namespace hotstart::exec
