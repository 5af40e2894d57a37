#include "adapters/exec/exec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <filesystem>
#include <optional>
#include <set>
#include <utility>

#include "adapters/exec/outputs.hpp"
#include "adapters/exec/standard_input.hpp"
#include "adapters/exec/untraced.hpp"
#include "adapters/exec/use_report.hpp"
#include "base/os/clock.hpp"
#include "base/os/identity.hpp"
#include "base/os/spawning.hpp"
#include "base/os/stand_in.hpp"
#include "core/entry/conditions.hpp"
#include "core/settings/config.hpp"
#include "hotstart/cache.hpp"
#include "toolchain/environment.hpp"
#include "toolchain/observer.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::exec {
namespace {

using toolchain::Uncacheable;

/// The language of a compiler's messages, their quotes and their width.
constexpr std::array kMessageVariables{"LANG",        "LANGUAGE", "LC_ALL",
                                       "LC_MESSAGES", "LC_CTYPE", "COLUMNS"};

void check(const Request& request) {
  if (request.command.empty()) throw UsageError("exec needs a command after --");
  for (const std::string& name : request.variables) {
    if (name.empty() || name.find('=') != std::string::npos) {
      // What follows the sign may be a secret, so it is not repeated.
      throw UsageError("--env takes the name of a variable, without a value: --env CUDA_HOME");
    }
  }
  for (const std::string& input : request.inputs) {
    const auto status = toolchain::peek(input);
    if (!status || !status->is_file()) {
      throw UsageError("--input " + input + (status ? " is not a plain file" : " does not exist"));
    }
  }
  if (std::ranges::any_of(request.outputs, &std::string::empty)) {
    throw UsageError("--output takes the name of a file, which cannot be empty");
  }
}

Result start(const os::Launch& launch, bool in_place = false) {
  try {
    if (in_place) os::become(launch);
    return {os::hand_over(launch)};
  } catch (const os::Error& error) {
    return {{.status = os::status_of_failed_start(error)}, error.what()};
  }
}

Result with_note(Result result, std::string_view why_not_cached) {
  if (result.outcome.status == 0) result.note = std::string("not cached: ").append(why_not_cached);
  return result;
}

/// Both names of the working directory, since compilers record the one in PWD if it is right.
Words working_directory(const Words& command) {
  Words names{std::filesystem::current_path()};
  const auto logical = os::variable("PWD");
  if (!logical || *logical == names[0] || !logical->starts_with('/') ||
      !toolchain::names_one_of(*logical, {"."})) {
    return names;
  }
  const auto has = [&](const std::string& word) {
    return word.find(names[0]) != std::string::npos;
  };
  if (std::ranges::any_of(command, has)) return {names[0], *logical, names[0]};
  return {*logical, names[0]};
}

/// The program's prefix, and the directory of each absolute path among the arguments.
Words directories_named(const toolchain::Toolchain& toolchain, const Words& arguments) {
  Words directories{toolchain.prefix};
  for (const std::string& argument : arguments) {
    if (argument.starts_with("-D")) continue;
    for (const std::string& word : toolchain::split(argument, " \t\n\"'=,;@<>|&()")) {
      const std::size_t slash = word.find('/');
      if (slash == std::string::npos || (slash != 0 && !word.starts_with('-'))) continue;
      const std::string path = word.substr(slash);
      if (toolchain::is_virtual(path)) continue;
      const auto status = toolchain::peek(path);
      directories.push_back(status && status->is_directory() ? path
                                                             : toolchain::directory_of(path));
    }
  }
  return directories;
}

bool has_uuid(std::string_view text) {
  constexpr std::string_view kShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  const auto fits = [](unsigned char letter, char shape) {
    return shape == '-' ? letter == '-' : std::isxdigit(letter) != 0;
  };
  return !std::ranges::search(text, kShape, fits).empty();
}

/// The stem of a shared library's name, if it has a UUID that no other argument has. TileLang links
/// to such a name, and then renames the file. Objects are left out, since a compiler may keep their
/// symbols apart by a hash of its arguments.
std::optional<std::string> random_name_of_library(const Words& arguments) {
  const Words outputs = toolchain::option_values(arguments, {"-o"});
  const auto has = [&](const char* option) { return std::ranges::count(arguments, option) != 0; };
  if (outputs.size() != 1 || !has("-shared") || has("-c") || has("-S")) return std::nullopt;
  std::string stem = std::filesystem::path(outputs[0]).stem();
  const auto names_it = [&](const std::string& word) {
    return word.find(stem) != std::string::npos;
  };
  if (!has_uuid(stem) || std::ranges::count_if(arguments, names_it) != 1) return std::nullopt;
  return stem;
}

class Job {
 public:
  Job(const Request& request, toolchain::Toolchain toolchain)
      : request_(request),
        toolchain_(std::move(toolchain)),
        arguments_(toolchain::expand_response_files(
            {toolchain_.command.begin() + 1, toolchain_.command.end()}, response_files_)),
        roots_(directories_named(toolchain_, arguments_), working_directory(arguments_)),
        declared_(request.outputs) {
    if (!request.depfile.empty()) declared_.push_back(request.depfile);
    if (toolchain_.is_compiler && toolchain_.driver == toolchain::Driver::gcc_or_clang) {
      if (auto name = random_name_of_library(arguments_)) roots_.add_random_name(std::move(*name));
    }
  }

  /// Throws only before the command has run.
  Result run(Cache& cache) {
    check_cacheable();
    UseReport report;
    const auto check = [&](const Entry& entry) { return can_restore(entry, roots_, modes()); };
    Claim claim =
        roots_.claim(cache, make_key(), toolchain::Observer::options_for({.check = check}, roots_));
    if (const std::optional<Entry>& entry = claim.entry()) {
      report.add(*entry, roots_);
      return {restore_outputs(*entry, roots_, modes())};
    }

    Words command{toolchain_.command[0]};
    toolchain::append(command, arguments_);
    toolchain::Observer observer(toolchain_, command, roots_);
    if (request_.is_for_job) observer.share_line_info();
    std::optional<Untraced> untraced;
    if (!observer.works()) untraced.emplace(request_, toolchain_, command);
    const os::Duration started = os::monotonic_now();
    Result result = run_under(observer);
    report.add(untraced ? untraced->trace() : observer.trace());
    if (result.outcome.status != 0 || result.outcome.interrupted) return result;
    try {
      Files files;
      const os::Duration spent = os::monotonic_now() - started;
      files.compile_time(spent);
      if (result.outcome.late_out || result.outcome.late_err) {
        throw Uncacheable("a process that the command left behind can still print; redirect it");
      }
      if (untraced) observer.trace() = untraced->finish();
      if (untraced && !request_.depfile.empty()) report.add(observer.trace());
      settle_outputs(observer.trace());
      if (untraced && observer.trace().outputs.empty() && result.outcome.out.empty() &&
          toolchain_.driver == toolchain::Driver::unknown) {
        throw Uncacheable("it printed nothing, and no --output names what it writes");
      }
      check_times(observer.trace().outputs, spent);
      observer.examine_inputs(files);
      store_outputs(outputs_in(observer.trace()), result.outcome, roots_, observer, files);
      if (request_.is_for_job && !result.outcome.err.empty()) {
        for (const char* name : kMessageVariables) files.depends_on_variable(name);
      }
      observer.record(files);
      claim.publish(files);
      return result;
    } catch (const std::exception& error) {
      return with_note(std::move(result), error.what());
    }
  }

 private:
  Result run_under(toolchain::Observer& observer) const {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    Result result;
    const bool is_compiler = toolchain_.is_compiler;
    observer.run({.words = toolchain_.command, .inherit_input = takes_input() || is_compiler},
                 [&](const os::Launch& launch) {
                   // A first run leaves most signals blocked.
                   pthread_sigmask(SIG_SETMASK, &mask, nullptr);
                   result = start(launch);
                   return result.outcome;
                 });
    return result;
  }

  [[nodiscard]] Modes modes() const {
    return toolchain_.is_compiler ? Modes::by_umask : Modes::stored;
  }

  /// A compiler reads its standard input only when it is told to, and is then not cached.
  [[nodiscard]] bool takes_input() const {
    return !toolchain_.is_compiler && input_.may_have_data();
  }

  void check_cacheable() const {
    for (const std::string& output : declared_) {
      const auto status = os::link_status(output);
      if (status && !status->is_file())
        throw Uncacheable("the output " + output + " is not a plain file");
    }
    if (!toolchain_.is_compiler) return;
    for (const char* start :
         {"CC_LOG_", "CC_PRINT_", "DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"}) {
      if (const Words names = os::environment_names(start); !names.empty()) {
        throw Uncacheable(names[0] + " makes the compiler append to a file");
      }
    }
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i] == "-" &&
          (i == 0 || !toolchain::is_one_of(arguments_[i - 1], {"-o", "-MF"}))) {
        throw Uncacheable("the source comes from standard input; give it as a file");
      }
    }
    // It would get none of this process's descriptors, or read them unseen.
    toolchain::Inputs().add_named_files(arguments_);
    const Words targets = toolchain::option_values(arguments_, {"-arch", "--gpu-architecture"});
    if (std::ranges::find(targets, "native") != targets.end()) {
      throw Uncacheable("-arch=native depends on this machine's GPU; name the architecture");
    }
  }

  Words abstract(std::span<const std::string> words) {
    Words marked;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const bool is_macro = i > 0 && words[i - 1] == "-D";
      marked.push_back(roots_.abstract_argument((is_macro ? "-D" : "") + words[i]));
    }
    return marked;
  }

  Key make_key() {
    std::vector<Key::Field> fields = toolchain_.fields(arguments_, roots_);
    std::vector<Value> contents;
    for (const std::string& input : request_.inputs) contents.emplace_back(File(input));
    fields.push_back({"arguments", abstract(std::span(toolchain_.command).subspan(1))});
    fields.push_back({"inputs", Value::list(contents)});
    const std::set<std::string> declared(declared_.begin(), declared_.end());
    fields.push_back({"declares outputs", !declared.empty()});
    // `why` compares only commands that are for the same thing.
    Words goals = declared.empty() ? toolchain::option_values(arguments_, {"-o"})
                                   : Words(declared.begin(), declared.end());
    if (goals.empty() && !arguments_.empty()) goals.push_back(arguments_.back());
    fields.push_back({"outputs", abstract(goals)});
    if (!response_files_.empty()) fields.push_back({"expanded arguments", abstract(arguments_)});
    if (!request_.depfile.empty()) {
      fields.push_back({"depfile", roots_.abstract_argument(request_.depfile)});
    }
    if (request_.is_for_job) fields.push_back({"started by", "a job"});
    // A run that had nothing to read says nothing of whether the command reads.
    if (takes_input()) fields.push_back({"stdin", "unread"});
    if (!toolchain_.is_compiler) {
      // Only the program knows which of its outputs' modes it chose, and which the umask did.
      fields.push_back({"umask", fmt::format("{:03o}", os::file_creation_mask())});
      toolchain::add_environment(roots_, fields);
    }
    for (const std::string& name : request_.variables)
      toolchain::add_variable(name, roots_, fields);
    return Key("exec", fields);
  }

  /// Holds what the command did against what the request declares.
  void settle_outputs(toolchain::Trace& trace) const {
    auto& statuses = trace.inputs.statuses;
    const bool declares = !declared_.empty() || !request_.inputs.empty();
    for (const std::string& path : trace.appended) {
      const auto seen = statuses.find(path);
      const bool is_new = seen != statuses.end() && seen->second == entry::kNothing;
      if (!declares || toolchain::names_one_of(path, declared_)) {
        (is_new ? trace.outputs : trace.updated).push_back(path);
      } else if (seen != statuses.end()) {
        statuses.erase(seen);  // It is a log.
      }
    }
    toolchain::check_replayable(trace);
    for (const std::string& output : declared_) {
      if (!toolchain::names_one_of(output, trace.outputs)) {
        throw Uncacheable("it did not write the output " + output);
      }
    }
    // To declare an output is to say that an older one does not matter.
    std::erase_if(statuses, [&](const auto& row) {
      return toolchain::names_one_of(row.first, declared_) &&
             !toolchain::names_one_of(row.first, trace.appended);
    });
  }

  std::vector<Output> outputs_in(const toolchain::Trace& trace) {
    Words depfiles = toolchain::option_values(arguments_, {"-MF"});
    depfiles.push_back(request_.depfile);
    for (const std::string& word : arguments_) {
      if (toolchain::starts_with_any(word, {"-Wp,-MD,", "-Wp,-MMD,"})) {
        depfiles.push_back(word.substr(word.find("D,") + 2));
      }
    }
    std::vector<Output> outputs;
    for (const std::string& path : trace.outputs) {
      const auto names = [&](const std::string& word) {
        return word.find(path) != std::string::npos ||
               word.ends_with(toolchain::directory_of(path));
      };
      const bool derives = !toolchain_.is_compiler && std::ranges::none_of(arguments_, names) &&
                           std::ranges::none_of(declared_, names);
      outputs.push_back(
          {path, roots_.abstract_destination(path, derives),
           path.ends_with(".d") || toolchain::names_one_of(path, depfiles),
           !toolchain_.is_compiler && std::ranges::count(trace.rewritten, path) != 0});
    }
    return outputs;
  }

  const Request& request_;
  toolchain::Toolchain toolchain_;
  Words response_files_;
  Words arguments_;
  toolchain::Roots roots_;
  Words declared_;
  StandardInput input_;
};

}  // namespace

Result execute(const Request& request) {
  check(request);
  const os::Launch uncached{
      .words = request.command, .inherit_input = true, .inherit_output = true};
  if (settings::load_config().disable) {
    UseReport().add_unknown("exec is disabled");
    return start(uncached, /*in_place=*/true);
  }

  Cache cache({.memory_size = 0});  // This process looks only once.
  std::string why = "a launcher stands in for a compiler that is not on PATH";
  try {
    if (auto toolchain = toolchain::Toolchain::find(request.command)) {
      return Job(request, std::move(*toolchain)).run(cache);
    }
  } catch (const MissError&) {
    throw;
  } catch (const std::exception& error) {
    if (request.is_for_job) throw;
    why = error.what();
  }
  UseReport().add_unknown(why);
  return with_note(start(uncached), why);
}

}  // namespace hotstart::exec
