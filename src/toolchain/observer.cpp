#include "toolchain/observer.hpp"

#include <algorithm>
#include <filesystem>
#include <future>
#include <memory>
#include <utility>

#include "base/os/identity.hpp"
#include "base/os/parallel.hpp"
#include "base/os/thread.hpp"
#include "core/key/file_digest.hpp"
#include "toolchain/debug_sections.hpp"
#include "toolchain/directives.hpp"
#include "toolchain/environment.hpp"
#include "toolchain/preload.hpp"
#include "toolchain/twin_headers.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

constexpr const char* kHostName = "host name";
constexpr std::size_t kSample = 512;
/// A compiler or a library that takes many milliseconds to read.
constexpr std::uint64_t kWorthAThread = 16 << 20;

bool is_text(std::string_view content) {
  return content.substr(0, kSample).find('\0') == std::string_view::npos &&
         !content.starts_with("!<arch>\n");
}

/// By the first bytes of gzip, zip, zstd, xz and bzip2.
bool is_compressed(std::string_view content) {
  return starts_with_any(content, {"\x1f\x8b", "PK\3\4", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ", "BZh"});
}

bool has_any_word(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return has_word(text, word); });
}

bool includes_standard_input(std::string_view text) {
  const auto names_it = [](std::string_view part) {
    return part.find("/dev/stdin") != std::string_view::npos ||
           part.find("/fd/0") != std::string_view::npos;
  };
  return names_it(text) && std::ranges::any_of(directives_in(text), [&](const Tokens& tokens) {
           std::string joined;
           for (const Token& token : tokens) joined += token.text;
           return names_it(joined);
         });
}

/// Runs `work`, if a thread can be had. The destructor calls `end`, and waits for it.
class SideThread {
 public:
  SideThread(std::function<void()> work, std::function<void()> end) : end_(std::move(end)) {
    const auto promise = std::make_shared<std::promise<void>>();
    os::attempt([&] {
      std::future<void> done = promise->get_future();
      os::start_quiet_thread([promise, work = std::move(work)] {
        os::attempt(work);
        promise->set_value();
      });
      done_ = std::move(done);
    });
  }
  SideThread(const SideThread&) = delete;
  SideThread& operator=(const SideThread&) = delete;
  ~SideThread() {
    end_();
    if (done_.valid()) done_.wait();
  }

 private:
  std::function<void()> end_;
  std::future<void> done_;
};

}  // namespace

void check_replayable(const Trace& trace) {
  if (!trace.obstacle.empty()) throw Uncacheable(trace.obstacle);
  if (!trace.updated.empty()) {
    throw Uncacheable("it changes " + trace.updated[0] + " in place, which was there before");
  }
}

os::Outcome Observer::run(os::Launch launch, const Start& start) {
  append(launch.environment, without_preload());
  launch.before_exec = tracer_.hook();
  if (!works()) return start(launch);
  os::Outcome outcome;
  {
    const SideThread reader([this] { read_ahead(); }, [this] { tracer_.end_reads(); });
    outcome = start(launch);
    trace_ = tracer_.finish();
  }
  if (!trace_.must_run_again || outcome.interrupted) return outcome;
  launch.before_exec = {};
  return start(launch);
}

// That each file is still the same is checked when the result is stored, as for any other.
void Observer::read_ahead() {
  const ClockMacros clock(command_);
  const auto table = key::offered_table();
  const auto digest = [&](const std::string& path) {
    os::attempt([&] { key::digest_file(path, table.get()); });
  };
  std::vector<std::jthread> helpers;
  tracer_.follow_reads([&](const std::string& path) {
    os::attempt([&] {
      const os::Status file = os::status(path).value();
      if (file.size < kWorthAThread || helpers.size() == os::local_threads() * 2 ||
          key::known_digest(file, table.get())) {
        digest(path);
      } else {
        helpers.emplace_back(digest, path);
      }
      examined_.emplace(path, examine_file(path, clock));
    });
  });
}

// Only a cubin shows which of the paths in it are line information: a fat binary is compressed.
void Observer::share_line_info() {
  const auto asks_for_cubin = [](std::string_view word) {
    return is_one_of(word, {"-cubin", "--cubin"});
  };
  shares_line_info_ = toolchain_.driver == Driver::nvcc &&
                      std::ranges::any_of(command_, asks_for_cubin) &&
                      std::ranges::any_of(command_, asks_for_line_info);
}

Options Observer::options_for(Options options, const Roots& roots) {
  options.values[kHostName] = os::host_name();
  return with_twin_check(std::move(options), roots);
}

void Observer::examine_inputs(Files& files) {
  check_replayable(trace_);
  const std::string temporary = os::variable("TMPDIR").value_or("/tmp");
  std::erase_if(trace_.inputs.statuses, [&](const auto& row) {
    return row.first == "/" || row.first == "." || is_within(temporary, row.first);
  });
  // nvcc lists it only to choose names for its own files.
  if (toolchain_.driver == Driver::nvcc) {
    std::erase_if(trace_.inputs.listings,
                  [&](const auto& row) { return names_one_of(row.first, {temporary}); });
  }

  const ClockMacros clock(command_);
  for (const std::string& word : command_) examine_text({}, word, clock);
  for (const std::string& path : trace_.inputs.present) {
    const auto early = examined_.find(path);
    if (early != examined_.end() ? early->second : examine_file(path, clock))
      texts_.push_back(path);
  }
  const auto is_temporary = [&](const std::string& path) {
    return is_within(path, temporary) && !roots_.holds(path);
  };
  if (!toolchain_.is_compiler && (std::ranges::any_of(trace_.inputs.present, is_temporary) ||
                                  std::ranges::any_of(trace_.outputs, is_temporary))) {
    mentioned_variables_.emplace("TMPDIR");
  }
  for (const std::string& name : mentioned_variables_) files.depends_on_variable(name);
  if (toolchain_.is_compiler) {
    note_programs_from_path(files);
    record_twin_headers(texts_, roots_, files);
  }
  // Every path starts with the root directory's name, so a search for it would tell nothing.
  Words options = command_;
  if (shares_line_info_) std::erase_if(options, asks_for_line_info);
  if (hides_paths(options) || std::filesystem::current_path() == "/") roots_.tie_to_all();
}

bool Observer::examine_file(const std::string& path, const ClockMacros& clock) {
  const bool is_installed =
      is_in_system(path) || (toolchain_.is_compiler && is_within(path, toolchain_.prefix));
  const bool is_source = is_text(os::read_file(path, kSample).value_or(""));
  // An installed program has the paths of where it was built, and is long.
  if (is_installed && !is_source) return false;
  scan_file(path, [&](std::string_view text) {
    roots_.note_input(text);
    if (!is_source) return note_variables(path, text);
    examine_text(path, text, clock);
    // The system's headers only pass a file's name on, and it then shows in the output.
    if (is_installed) return;
    if (toolchain_.is_compiler && includes_standard_input(text)) {
      throw Uncacheable(path + " includes standard input");
    }
    has_file_macro_ |= has_word(text, "__FILE__") || has_word(text, "__BASE_FILE__");
    has_source_location_ |= has_word(text, "source_location") || has_word(text, "__builtin_FILE");
  });
  return is_source;
}

void Observer::examine_text(const std::string& path, std::string_view text,
                            const ClockMacros& clock) {
  if (!path.empty()) clock.check(path, text);
  if (path.empty() && text.find("__FILE__") != std::string_view::npos) has_file_macro_ = true;
  note_variables(path, text);
  if (!toolchain_.is_compiler && (path.empty() || text.starts_with("#!") || path.ends_with(".sh") ||
                                  std::ranges::count(command_, path) != 0)) {
    examine_script(text);
  }
}

void Observer::examine_script(std::string_view text) {
  if (has_any_word(text, {"-nt", "-ot", "-newer", "-mtime", "-mmin", "getmtime", "st_mtime"})) {
    throw Uncacheable("it compares the times of files");
  }
  // It may turn that name into one that no search finds.
  if (has_any_word(text, {"PWD", "$PWD", "pwd", "realpath", "getcwd", "cwd", "abspath"})) {
    roots_.tie_to_all();
  }
}

void Observer::note_variables(const std::string& path, std::string_view text) {
  if (!toolchain_.is_compiler && (!is_in_system(path) || text.starts_with("#!"))) {
    add_mentioned_variables(text, mentioned_variables_);
  }
}

// A compiler's key has the programs that it always takes from PATH, and not PATH itself.
void Observer::note_programs_from_path(Files& files) const {
  const Words directories = split(os::search_path(), ":");
  Words keyed = toolchain_.helpers(command_);
  append(keyed, {std::string(file_name(command_[0]))});
  // nvcc puts its own directories first, and starts each step through the shell.
  if (toolchain_.driver == Driver::nvcc)
    append(keyed, {"sh", "rm", "cicc", "cudafe++", "fatbinary", "nvlink", "ptxas"});
  for (const std::string& program : trace_.programs) {
    if (std::ranges::count(directories, directory_of(program)) != 0 &&
        std::ranges::count(keyed, file_name(program)) == 0) {
      files.depends_on_variable("PATH");
    }
  }
}

void Observer::examine_output(std::string_view content, Files& files) {
  roots_.note_output(content);
  if (is_compressed(content)) roots_.tie_to_all();
  if (toolchain_.is_compiler) return;
  if (is_text(content)) roots_.note_last_names(content);
  const std::string host = os::host_name();
  if (trace_.asked_for_host_name && has_word(content, host.substr(0, host.find('.')))) {
    files.depends_on_value(kHostName, host);
  }
}

void Observer::examine_output_file(const std::string& path, Files& files) {
  if (os::read_file(path, 4) == "CPCH" && std::ranges::count(command_, "-fno-pch-timestamp") == 0) {
    throw Uncacheable(path + " holds the times of its headers; add -Xclang -fno-pch-timestamp");
  }
  // gfortran compresses its modules, which have only the last name of their source.
  if (toolchain_.is_compiler && (path.ends_with(".mod") || path.ends_with(".smod"))) return;
  if (shares_line_info_) {
    const std::string cubin = os::read_file(path).value_or("");
    roots_.note_output_outside(cubin, os::temporary_directory());
    return examine_output(without_debug_sections(cubin), files);
  }
  scan_file(path, [&](std::string_view content) { examine_output(content, files); });
}

void Observer::record(Files& files) {
  tie_by_file_names();
  roots_.record(trace_.inputs, !toolchain_.is_compiler, files);
}

// A file's name can shape a result without showing in it, as through its length or its hash.
void Observer::tie_by_file_names() {
  for (const std::string& map : option_values(command_, {"-ffile-prefix-map"})) {
    const Words sides = split(map, "=");
    if (toolchain_.driver != Driver::gcc_or_clang || sides.empty() || sides.size() > 2) continue;
    if (sides.size() == 2 && roots_.may_move({sides[1]})) continue;
    // What is left of a name must not tell where its root is.
    if (!roots_.may_move({sides[0]})) continue;
    std::erase_if(texts_, [&](const std::string& path) { return is_within(path, sides[0]); });
  }
  if (!(has_file_macro_ || has_source_location_) || !roots_.may_move(texts_)) return;
  if (has_source_location_ || toolchain_.driver == Driver::unknown) {
    return roots_.tie_to_holders(texts_);
  }
  try {
    roots_.note_output(preprocess(toolchain_.driver, command_));
  } catch (const Uncacheable&) {
    roots_.tie_to_holders(texts_);
  }
}

}  // namespace hotstart::toolchain
