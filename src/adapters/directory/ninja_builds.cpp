#include "adapters/directory/ninja_builds.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "adapters/directory/ninja_files.hpp"
#include "base/encoding/text.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/process.hpp"
#include "base/os/temporary_file.hpp"
#include "core/key/file_age.hpp"
#include "core/key/file_digest.hpp"

namespace hotstart::directory {
namespace {

namespace fs = std::filesystem;
using Paths = std::set<std::string>;

constexpr const char* kPlan = "build.ninja";
constexpr const char* kLog = ".ninja_log";
constexpr const char* kDeps = ".ninja_deps";
constexpr const char* kSeal = ".hotstart-seal";
constexpr std::size_t kDigits = 2 * sizeof(Digest);

std::vector<std::string> lines_of(std::string_view text) { return pieces_of(text, '\n'); }

std::string hex_of(const key::FileDigest& file) { return wire::hex(wire::bytes_of(file.digest)); }

/// This tool of ninja's opens neither log, so it is safe beside a running build.
std::vector<std::string> ask_for_targets(const fs::path& folder, const char* mode) {
  const os::Outcome answer = os::run({.words = {"ninja", "-C", folder, "-t", "targets", mode},
                                      .time_limit = std::chrono::seconds(30)});
  if (answer.status != 0) throw wire::Malformed("ninja cannot read its plan");
  return lines_of(answer.out);
}

}  // namespace

bool NinjaBuilds::is_log(std::string_view path) noexcept {
  return path.substr(path.rfind('/') + 1) == kLog;
}

bool NinjaBuilds::is_seal(std::string_view path) noexcept {
  return path.substr(path.rfind('/') + 1) == kSeal;
}

const NinjaBuilds::Seal* NinjaBuilds::verify(const std::string& log) noexcept {
  const Seal* verified = nullptr;
  os::attempt([&] {
    const fs::path folder = (fs::path(directory_) / log).parent_path();
    Seal seal;
    for (const std::string& line : lines_of(os::read_file(folder / kSeal).value_or(""))) {
      const std::string path = line.substr(kDigits + 2);
      const auto file = key::digest_file(folder / path, nullptr);
      if (!file || !line.starts_with(hex_of(*file))) return;
      seal[path] = hex_of(*file);
    }
    if (seal.contains(kLog)) verified = &(builds_[log].at_start = std::move(seal));
  });
  return verified;
}

void NinjaBuilds::start_job() noexcept {
  started_ = os::wall_now();
  for (auto& build : builds_) {
    os::attempt([&] { build.second.log = os::status(directory_ + '/' + build.first).value(); });
  }
}

bool NinjaBuilds::seal_changed(const Tree& tree) noexcept {
  bool wrote = false;
  for (const auto& item : tree) {
    if (!is_log(item.first)) continue;
    os::attempt([&] {
      Build& build = builds_[item.first];
      if (std::exchange(build.log, item.second).same_state(item.second)) return;
      const fs::path folder = (fs::path(directory_) / item.first).parent_path();
      const std::optional<Seal> seal = make_seal(folder, build.at_start);
      if (!seal || *seal == build.at_start) return;
      const fs::path top = fs::path(directory_).lexically_normal();
      const auto in_tree = [&](const std::string& path) -> std::string {
        return (folder / path).lexically_normal().lexically_relative(top);
      };
      std::string text;
      for (const auto& [path, digest] : *seal) {
        text += digest + "  " + path + '\n';
        if (const auto file = tree.find(in_tree(path)); file != tree.end()) {
          sealed_[file->first] = file->second;
        }
      }
      os::TemporaryFile file(folder / ".tmp", 0600);
      file.fd().write_at(0, text);
      file.publish(folder / kSeal);
      sealed_[in_tree(kSeal)] = file.fd().status();
      wrote = true;
    });
  }
  return wrote;
}

// `sealed_` has statuses from before the digests were taken.
bool NinjaBuilds::has_sealed(const std::string& path, const os::Status& status) const {
  const auto found = sealed_.find(path);
  return found != sealed_.end() && found->second.same_state(status);
}

// At the job's start the log was proved right, or was not there. So it is right now if no input has
// changed since it could first have been read.
std::optional<NinjaBuilds::Seal> NinjaBuilds::make_seal(const fs::path& folder,
                                                        const Seal& at_start) const {
  // First, so that a build which goes on meanwhile breaks the seal.
  const key::FileDigest log = key::digest_file(folder / kLog, nullptr).value();
  const key::FileDigest plan = key::digest_file(folder / kPlan, nullptr).value();
  if (!is_self_contained(os::read_file(folder / kPlan).value())) return std::nullopt;

  Paths paths;
  for (const std::string& line : ask_for_targets(folder, "all")) {
    paths.insert(line.substr(0, line.rfind(": ")));
  }
  Paths outputs;
  for (const auto& [output, end] : logged_outputs(os::read_file(folder / kLog).value())) {
    // The inputs of an output that is no longer in the plan are unknown. One that was written after
    // its last success is from a command that failed.
    if (!paths.contains(output) || os::status(folder / output).value().modified > end) {
      return std::nullopt;
    }
    outputs.insert(output);
  }
  // A tool writes its sources, then the plan, and then builds.
  const bool follows_plan = std::ranges::all_of(outputs, [&](const std::string& output) {
    return os::status(folder / output).value().modified >= plan.status.changed;
  });
  const os::Duration first_read = follows_plan ? std::max(started_, plan.status.changed) : started_;

  paths.insert(kDeps);
  outputs.insert(kDeps);
  const Paths may_be_absent = paths;  // Such as `all`.
  for (const std::string& source : ask_for_targets(folder, "rule")) paths.insert(source);
  paths.merge(discovered_paths(os::read_file(folder / kDeps).value_or("")));

  Seal seal{{kLog, hex_of(log)}, {kPlan, hex_of(plan)}};
  for (const std::string& path : paths) {
    const auto file = key::digest_file(folder / path, nullptr);
    if (!file && may_be_absent.contains(path)) continue;
    if (!file) return std::nullopt;
    const auto before = at_start.find(path);
    const bool differs = before != at_start.end() && before->second != hex_of(*file);
    if (!outputs.contains(path) &&
        (differs || key::changed_after(first_read, folder / path, file->status, nullptr))) {
      return std::nullopt;
    }
    seal.emplace(path, hex_of(*file));
  }
  return seal;
}

}  // namespace hotstart::directory
