#include "adapters/exec/outputs.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/os/identity.hpp"
#include "base/os/spawning.hpp"
#include "toolchain/inputs.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::exec {
namespace {

std::string member_name(std::size_t index) { return "output." + std::to_string(index); }

std::string without_extension(std::string_view path) {
  const std::size_t dot = toolchain::file_name(path).rfind('.');
  if (dot != std::string_view::npos) path.remove_suffix(toolchain::file_name(path).size() - dot);
  return std::string(path);
}

bool was_written(const std::optional<os::Status>& before, const std::optional<os::Status>& now) {
  if (!now || !now->is_file()) return false;
  return !before || !now->same_file(*before) || now->size != before->size ||
         now->modified != before->modified || now->changed != before->changed;
}

Words likely_outputs(const Words& outputs, const Words& arguments) {
  Words paths;
  for (const std::string& argument : arguments)
    toolchain::append(paths, toolchain::possible_paths(argument));
  std::erase_if(paths, [](const auto& path) { return path.starts_with("/dev/std"); });
  if (toolchain::option_values(arguments, {"-o", "--output"}).empty()) {
    for (const std::string& argument : arguments) {
      if (!toolchain::peek(argument)) continue;
      for (const char* extension : {".o", ".s", ".d", ".ptx", ".cubin", ".fatbin"}) {
        paths.push_back(without_extension(toolchain::file_name(argument)) + extension);
      }
      paths.push_back(argument + ".gch");
    }
    paths.insert(paths.end(), {"a.out", "elf.o"});
  }
  for (const std::string& output : outputs) {
    for (const char* extension : {".d", ".dwo", ".gcno", ".su", ".i", ".ii"}) {
      paths.push_back(without_extension(output) + extension);
    }
  }
  return paths;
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

  void commit() {
    os::rename(path_, destination_);
    path_.clear();
  }

 private:
  std::string destination_;
  std::string path_;
};

}  // namespace

void check_replaceable(const Words& outputs) {
  for (const std::string& output : outputs) {
    const auto status = os::link_status(output);
    if (status && !status->is_file()) {
      throw toolchain::Uncacheable("the output " + output + " is not a plain file");
    }
  }
}

OutputWatch::OutputWatch(const Words& outputs, const Words& arguments) : outputs_(outputs) {
  for (const std::string& path : outputs) before_[path] = toolchain::peek(path);
  for (const std::string& path : likely_outputs(outputs, arguments))
    before_[path] = toolchain::peek(path);
}

void OutputWatch::check() const {
  check_replaceable(outputs_);
  for (const std::string& output : outputs_) {
    if (!was_written(before_.at(output), toolchain::peek(output))) {
      throw toolchain::Uncacheable("the command did not write the output " + output);
    }
  }
  for (const auto& [path, before] : before_) {
    if (was_written(before, toolchain::peek(path)) && !is_output(path)) {
      throw toolchain::Uncacheable(
          path + " was written while the command ran; if it is an output, name it " +
          "with --output");
    }
  }
}

bool OutputWatch::is_output(const std::string& path) const {
  const auto status = toolchain::peek(path);
  return status && std::ranges::any_of(outputs_, [&](const std::string& output) {
           const auto other = toolchain::peek(output);
           return other && other->same_file(*status);
         });
}

void store_outputs(const Words& outputs, Files& files) {
  for (std::size_t i = 0; i < outputs.size(); ++i) files.add(member_name(i), File(outputs[i]));
}

void restore_outputs(const Words& outputs, const Entry& entry, Modes modes) {
  std::vector<Replacement> replacements;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string name = member_name(i);
    auto mode = static_cast<mode_t>(entry.mode(name) & std::filesystem::perms::all);
    if (modes == Modes::by_umask)
      mode = ((mode & 0111) != 0 ? 0777 : 0666) & ~os::file_creation_mask();
    replacements.emplace_back(outputs[i]).write(entry.text(name), mode);
  }
  for (Replacement& replacement : replacements) replacement.commit();
}

}  // namespace hotstart::exec
