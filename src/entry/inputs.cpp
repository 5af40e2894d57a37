// Paths are compared as text and never normalized: with links, `a/../b` need not be `b`.

#include "entry/inputs.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "entry/format.hpp"
#include "hotstart/error.hpp"
#include "key/access.hpp"
#include "key/file_digest.hpp"
#include "key/key_data.hpp"

namespace hotstart::entry {
namespace {

using detail::Access;

std::string_view without_final_slash(const std::filesystem::path& root) {
  const std::string_view text = root.native();
  return text.substr(0, text.find_last_not_of('/') + 1);
}

Input below_longest_root(std::string_view path, Roots roots) {
  Input input{0, path, {}};
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const std::string_view root = without_final_slash(roots[i]);
    if (roots[i].empty() || !path.starts_with(root)) continue;
    const std::string_view rest = path.substr(root.size());
    if (rest.starts_with('/') && rest.size() <= input.path.size())
      input = {i + 1, rest.substr(1), {}};
  }
  return input;
}

class Recorder {
 public:
  Recorder(Roots roots, std::optional<os::Duration> started, key::DigestTable* digests)
      : roots_(roots), started_(started), digests_(digests) {}

  /// A File that is gone by now was a temporary one, and there is nothing to compare.
  void check(const detail::FileState& file) {
    const auto now = key::digest_file(file.path, digests_);
    if (!now) return;
    if (now->digest != file.digest) doubt(file.path, "has changed since its key was made");
    // conda and uv link a file into each new environment, which moves only its ctime.
    const bool untouched =
        now->status.same_file(file.status) && now->status.modified == file.status.modified;
    if (!untouched) check_age(file.path, now->status);
  }

  void add_present(const std::filesystem::path& path) {
    if (!seen_.insert(path.native()).second) return;
    Input input = below_longest_root(path.native(), roots_);
    if (const auto found = key::digest_file(path, digests_)) {
      input.digest = found->digest;
      check_age(path, found->status);
    } else {
      doubt(path, "is not a file that can be read");
    }
    put_input(result_.encoded, input);
  }

  void add_absent(const std::filesystem::path& path) {
    if (os::status(path)) doubt(path, "exists, though the compile did not find it");
    if (seen_.insert(path.native()).second) {
      put_input(result_.encoded, below_longest_root(path.native(), roots_));
    }
  }

  RecordedInputs finish() && { return std::move(result_); }

 private:
  void check_age(const std::filesystem::path& path, const os::Status& status) {
    if (started_ && status.changed > *started_) doubt(path, "changed during the compile");
  }

  void doubt(const std::filesystem::path& path, std::string_view problem) {
    if (result_.doubt.empty()) result_.doubt = fmt::format("{} {}", path.native(), problem);
  }

  Roots roots_;
  std::optional<os::Duration> started_;
  key::DigestTable* digests_;
  std::unordered_set<std::string_view> seen_;
  RecordedInputs result_;
};

}  // namespace

RecordedInputs record_inputs(const Key& key, const Files& files, Roots roots,
                             std::optional<os::Duration> started, key::DigestTable* digests) {
  const std::size_t count = Access::inputs(files).size() + Access::absent_inputs(files).size();
  if (count > kMaxInputs) {
    throw UsageError(fmt::format("an entry has {} inputs, more than {}", count, kMaxInputs));
  }
  Recorder recorder(roots, started, digests);
  try {
    for (const auto& file : Access::data(key).files) recorder.check(*file);
    for (const auto& path : Access::inputs(files)) recorder.add_present(path);
    for (const auto& path : Access::absent_inputs(files)) recorder.add_absent(path);
  } catch (const os::Error& error) {
    return {{}, error.what()};
  }
  return std::move(recorder).finish();
}

std::optional<std::string> changed_input(std::string_view encoded, Roots roots,
                                         key::DigestTable* digests) {
  std::string path;
  try {
    while (!encoded.empty()) {
      const Input input = take_input(encoded);
      if (input.root > roots.size()) return fmt::format("no root is given for {}", input.path);
      path.clear();
      if (input.root > 0) path.append(without_final_slash(roots[input.root - 1])).push_back('/');
      path += input.path;

      if (!input.digest) {
        if (os::status(path)) return path + " has appeared";
      } else if (const auto now = key::digest_file(path, digests); !now) {
        return path + " is gone";
      } else if (now->digest != *input.digest) {
        return path + " has changed";
      }
    }
  } catch (const os::Error& error) {
    return error.what();
  }
  return std::nullopt;
}

}  // namespace hotstart::entry
