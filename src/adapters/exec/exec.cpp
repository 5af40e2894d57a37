#include "adapters/exec/exec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "adapters/exec/outputs.hpp"
#include "adapters/exec/standard_input.hpp"
#include "base/encoding/sha256.hpp"
#include "base/os/clock.hpp"
#include "base/os/spawning.hpp"
#include "base/os/stand_in.hpp"
#include "core/settings/config.hpp"
#include "hotstart/cache.hpp"
#include "toolchain/depfile.hpp"
#include "toolchain/headers.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/mentions.hpp"
#include "toolchain/roots.hpp"
#include "toolchain/toolchain.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::exec {
namespace {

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
Words working_directory() {
  Words names{std::filesystem::current_path()};
  const auto logical = os::variable("PWD");
  if (logical && *logical != names[0]) {
    const auto there = toolchain::peek(*logical);
    if (there && there->same_file(toolchain::peek(".").value_or(os::Status{})))
      names.push_back(*logical);
  }
  return names;
}

/// Entries show the values of short fields, and a variable may hold a secret.
Value concealed(const std::optional<std::string>& value) {
  if (!value) return {};
  const Sha256::Result digest = Sha256::of(*value);
  return std::as_bytes(std::span(digest));
}

class Job {
 public:
  Job(const Request& request, toolchain::Toolchain toolchain)
      : request_(request),
        toolchain_(std::move(toolchain)),
        arguments_(toolchain::expand_response_files(
            {toolchain_.command.begin() + 1, toolchain_.command.end()}, response_files_)),
        directory_(working_directory()),
        roots_({toolchain_.prefix}, directory_) {
    Words declared = request.outputs;
    if (!request.depfile.empty()) declared.push_back(request.depfile);
    std::set<std::string> outputs;
    for (const std::string& output : declared) outputs.insert(from_here(output));
    outputs_.assign(outputs.begin(), outputs.end());
  }

  /// Throws only before the command has run.
  Result run(Cache& cache) {
    check_cacheable();
    Claim claim = roots_.claim(cache, make_key(), {});
    if (const std::optional<Entry>& entry = claim.entry()) {
      restore_outputs(
          outputs_, *entry,
          toolchain_.driver == toolchain::Driver::unknown ? Modes::stored : Modes::by_umask);
      return {
          {.out = std::string(entry->text("stdout")), .err = std::string(entry->text("stderr"))}};
    }

    // Asked first, so that nothing which the questions might write can replace a real output.
    toolchain::Inputs inputs = discover_inputs();
    const OutputWatch watch(outputs_, arguments_);
    const os::Duration started = os::monotonic_now();
    Result result = start(
        {.words = toolchain_.command, .inherit_input = takes_input() && input_.may_have_data()});
    if (result.outcome.status != 0 || result.outcome.interrupted) return result;
    try {
      Files files;
      files.compile_time(os::monotonic_now() - started);
      check_result(watch, result.outcome);
      add_late_inputs(watch, inputs);
      store_outputs(outputs_, files);
      files.add("stdout", result.outcome.out).add("stderr", result.outcome.err);
      roots_.record(inputs, is_tied(result.outcome), files);
      claim.publish(files);
      return result;
    } catch (const std::exception& error) {
      return with_note(std::move(result), error.what());
    }
  }

 private:
  [[nodiscard]] std::string from_here(std::string path) const {
    for (const std::string& directory : directory_) {
      if (path.starts_with(directory + '/')) path.replace(0, directory.size(), ".");
    }
    while (path.starts_with("./")) path.erase(0, path.find_first_not_of('/', 1));
    return path;
  }

  /// A known compiler reads its standard input only when it is told to.
  [[nodiscard]] bool takes_input() const {
    return toolchain_.driver == toolchain::Driver::unknown ||
           std::ranges::find(arguments_, "-") != arguments_.end();
  }

  void check_cacheable() const {
    check_replaceable(outputs_);
    if (toolchain_.driver == toolchain::Driver::unknown) return;
    for (const char* name : {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"}) {
      if (os::variable(name))
        throw toolchain::Uncacheable(std::string(name) + " makes the compiler append to a file");
    }
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i] == "-" &&
          (i == 0 || !toolchain::is_one_of(arguments_[i - 1], {"-o", "-MF"}))) {
        throw toolchain::Uncacheable("the source comes from standard input; give it as a file");
      }
    }
    const Words targets = toolchain::option_values(arguments_, {"-arch", "--gpu-architecture"});
    if (std::ranges::find(targets, "native") != targets.end()) {
      throw toolchain::Uncacheable(
          "-arch=native depends on this machine's GPU; name the architecture");
    }
  }

  Key make_key() {
    std::vector<Key::Field> fields = toolchain_.fields(arguments_, roots_);
    for (const std::string& argument : arguments_) roots_.literal(argument);
    std::vector<Value> contents;
    for (const std::string& input : request_.inputs) contents.emplace_back(File(input));
    fields.push_back({"arguments", std::span(toolchain_.command).subspan(1)});
    fields.push_back({"inputs", Value::list(contents)});
    fields.push_back({"outputs", outputs_});
    // Only the program knows which of its outputs' modes it chose, and which the umask did.
    if (toolchain_.driver == toolchain::Driver::unknown && !outputs_.empty()) {
      fields.push_back({"umask", fmt::format("{:03o}", os::file_creation_mask())});
    }
    absent_arguments_ = absent_arguments();
    if (!absent_arguments_.empty()) fields.push_back({"absent arguments", absent_arguments_});
    if (!response_files_.empty()) fields.push_back({"expanded arguments", arguments_});
    if (!request_.depfile.empty()) fields.push_back({"depfile", from_here(request_.depfile)});
    // A run that had nothing to read says nothing of whether the command reads.
    if (takes_input() && input_.may_have_data()) fields.push_back({"stdin", "unread"});
    for (const std::string& name : request_.variables) {
      std::erase_if(fields, [&](const Key::Field& field) { return field.name == '$' + name; });
      fields.push_back({'$' + name, concealed(os::variable(name.c_str()))});
    }
    return Key("exec", fields);
  }

  [[nodiscard]] toolchain::Inputs discover_inputs() const {
    toolchain::Inputs inputs;
    inputs.add_named_files(arguments_);
    toolchain::add_program(toolchain_.command[0], inputs);
    if (toolchain_.driver != toolchain::Driver::unknown) {
      Words command{toolchain_.command[0]};
      toolchain::append(command, arguments_);
      toolchain::add_driver_inputs(toolchain_.driver, command, inputs);
    }
    return inputs;
  }

  /// A plain word that names nothing today may be an optional input. It may as well be a password,
  /// so it counts by its position, and is no condition, whose path would travel.
  [[nodiscard]] std::vector<std::size_t> absent_arguments() const {
    std::vector<std::size_t> positions;
    if (toolchain_.driver != toolchain::Driver::unknown) return positions;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      const std::string& word = arguments_[i];
      if (word.starts_with('-') || word.find_first_of(" \n=") != std::string::npos) continue;
      if (std::ranges::count(outputs_, from_here(word)) == 0 && !toolchain::peek(word)) {
        positions.push_back(i);
      }
    }
    return positions;
  }

  void add_late_inputs(const OutputWatch& watch, toolchain::Inputs& inputs) const {
    const auto is_output = [&](const std::string& path) { return watch.is_output(path); };
    inputs.forget(is_output);
    if (!request_.depfile.empty()) {
      const Words listed = toolchain::parse_depfile(os::read_file(request_.depfile).value_or(""));
      toolchain::add_headers(listed, toolchain::include_directories(arguments_), arguments_,
                             inputs);
    } else if (toolchain_.driver == toolchain::Driver::unknown) {
      toolchain::guess_headers(arguments_, inputs);
    }
    inputs.forget(is_output);
  }

  void check_result(const OutputWatch& watch, const os::Outcome& outcome) const {
    if (takes_input() && input_.was_read()) {
      throw toolchain::Uncacheable(
          "the command may have read standard input; give it files, and </dev/null");
    }
    if (outcome.late_out || outcome.late_err) {
      throw toolchain::Uncacheable(
          "a process that the command left behind can still print; redirect it");
    }
    watch.check();
    for (const std::size_t position : absent_arguments_) {
      const std::string& word = arguments_[position];
      if (toolchain::peek(word) && !watch.is_output(word)) {
        throw toolchain::Uncacheable(word + " appeared while the command ran");
      }
    }
    if (outputs_.empty() && outcome.out.empty() &&
        toolchain_.driver == toolchain::Driver::unknown) {
      throw toolchain::Uncacheable(
          "the command printed nothing, and no --output names what it writes");
    }
  }

  [[nodiscard]] bool is_tied(const os::Outcome& outcome) const {
    // Every path starts with the root directory's name, so a search for it would tell nothing.
    return directory_[0] == "/" || toolchain::hides_paths(arguments_) ||
           roots_.appear_in(outcome.out) || roots_.appear_in(outcome.err) ||
           std::ranges::any_of(outputs_,
                               [&](const auto& path) { return roots_.appear_in_file(path); });
  }

  const Request& request_;
  toolchain::Toolchain toolchain_;
  Words response_files_;
  Words arguments_;
  Words directory_;
  toolchain::Roots roots_;
  Words outputs_;
  std::vector<std::size_t> absent_arguments_;
  StandardInput input_;
};

}  // namespace

Result execute(const Request& request) {
  check(request);
  const os::Launch uncached{
      .words = request.command, .inherit_input = true, .inherit_output = true};
  if (settings::load_config().disable) return start(uncached, /*in_place=*/true);

  Cache cache;
  std::string why = "a launcher stands in for a compiler that is not on PATH";
  try {
    if (auto toolchain = toolchain::Toolchain::find(request.command)) {
      return Job(request, std::move(*toolchain)).run(cache);
    }
  } catch (const MissError&) {
    throw;
  } catch (const std::exception& error) {
    why = error.what();
  }
  return with_note(start(uncached), why);
}

}  // namespace hotstart::exec
