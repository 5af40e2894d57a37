#include "toolchain/driver.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <set>

#include "base/os/process.hpp"
#include "toolchain/compiler_names.hpp"
#include "toolchain/depfile.hpp"
#include "toolchain/headers.hpp"
#include "toolchain/known_tools.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/preload.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::toolchain {
namespace {

// clang uses the headers and libraries of the newest GCC that it finds. So many later ones are
// watched for.
constexpr int kLaterGccVersions = 4;

std::optional<std::string> after(const std::string& line, std::string_view prefix) {
  return line.starts_with(prefix) ? std::optional(line.substr(prefix.size())) : std::nullopt;
}

bool contains(const Words& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

/// Refuses the options that read files which no driver lists.
void check_options(const Words& command) {
  for (const std::string& word : command) {
    const bool reads_profile =
        starts_with_any(word, {"-fprofile-use", "-fprofile-instr-use", "-fauto-profile"}) ||
        word == "-fbranch-probabilities";
    const auto profile = reads_profile ? peek(word.substr(word.find('=') + 1)) : std::nullopt;
    if ((reads_profile && !(profile && profile->is_file())) ||
        is_one_of(word, {"-fmodules", "-fmodules-ts"}) ||
        word.starts_with("-fprebuilt-module-path")) {
      throw Uncacheable(word + " reads files that the compiler does not list");
    }
  }
}

/// `command` without the options that say what to write, and where.
Words without_outputs(const Words& command) {
  Words kept;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const std::string& word = command[i];
    if (is_one_of(word,
                  {"-o", "--output", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics"})) {
      ++i;
    } else if (word.starts_with("-X") && i + 1 < command.size()) {
      kept.insert(kept.end(), {word, command[++i]});
    } else if (!starts_with_any(word, {"-o", "--output=", "-M", "-Wp,-M", "-save-temps",
                                       "--save-temps", "-ftime-trace"})) {
      kept.push_back(word);
    }
  }
  return kept;
}

os::Outcome ask(Words command, const Words& question) {
  append(command, question);
  Words environment = without_preload();
  environment.emplace_back("LC_ALL=C");
  os::Outcome answer = os::run({.words = command, .environment = environment});
  if (answer.status != 0) {
    throw Uncacheable(command[0] + " " + question[0] + " failed, so the inputs are not known");
  }
  return answer;
}

/// The `#define` lines that come from no file. With `-P` among the options, that is all of them.
std::string predefined_by(const Words& command) {
  std::string lines;
  bool is_in_file = false;
  for (const auto& line : split(ask(without_outputs(command), {"-E", "-dD", "-w"}).out, "\n")) {
    if (line.starts_with("# ")) is_in_file = line.find(" \"<") == std::string::npos;
    if (!is_in_file && line.starts_with("#define ")) lines += line + '\n';
  }
  return lines;
}

/// A plugin that the step loads, other than the compiler's own for link-time optimisation.
std::optional<std::string> plugin_of(const Words& step) {
  for (std::string& plugin : option_values(step, {"-fplugin=", "-fpass-plugin=", "-load",
                                                  "--load-pass-plugin", "-plugin", "--plugin"})) {
    if (!plugin.starts_with('-') &&
        !is_one_of(file_name(plugin), {"liblto_plugin.so", "LLVMgold.so"})) {
      return std::move(plugin);
    }
  }
  return std::nullopt;
}

/// The commands that nvcc would run, and the variables that it would set for them.
struct NvccPlan {
  std::map<std::string, std::string> variables;
  std::vector<Words> steps;

  explicit NvccPlan(const Words& command) {
    for (const std::string& line : split(ask(command, {"-dryrun"}).err, "\n")) {
      const std::string text = after(line, "#$ ").value_or("");
      const std::size_t equals = text.find('=');
      if (equals < text.find(' ')) {
        variables[text.substr(0, equals)] = text.substr(equals + 1);
        continue;
      }
      Words step = unquote(text);
      if (step.empty() || is_one_of(step[0], {"rm", "--"})) continue;
      if (step[0].starts_with('$')) {
        const std::size_t length = std::min(step[0].find('/'), step[0].size());
        step[0].replace(0, length, variables[step[0].substr(1, length - 1)]);
      }
      steps.push_back(std::move(step));
    }
  }
};

class Inquiry {
 public:
  explicit Inquiry(Inputs& inputs) : inputs_(inputs) {}

  /// `-###` prints the commands that the driver would run.
  void ask_for_steps(const Words& command) {
    Words own_directories = option_values(command, {"-B"});
    std::vector<Words> steps;
    for (const std::string& line : split(ask(command, {"-###", "-v"}).err, "\n")) {
      if (line.starts_with(' ') && line != " (in-process)") steps.push_back(unquote(line));
      if (const auto path = after(line, "COLLECT_GCC=")) add_tool(*path);
      if (const auto path = after(line, "Reading specs from ")) inputs_.add_file(*path);
      if (const auto path = after(line, "Configuration file: ")) inputs_.add_file(*path);
      if (const auto path = after(line, "Selected GCC installation: ")) watch_later_gccs(*path);
      if (const auto list = after(line, "COMPILER_PATH=")) own_directories = split(*list, ":");
    }
    std::erase_if(steps, [](const Words& step) { return step.empty(); });
    if (steps.empty()) throw Uncacheable(command[0] + " -### lists no commands");
    for (const Words& step : steps) {
      inputs_.search(own_directories, {std::string(file_name(step[0]))});
      add_step(step);
      for (const std::string& macro : option_values(step, {"-D"})) macros_.push_back("-D" + macro);
      if (file_name(step[0]) == "collect2") add_gcc_linker(step, own_directories);
    }
  }

  /// `-M` prints the files that the preprocessor reads, and `-v` where it looks for them.
  void ask_for_headers(const Words& command) {
    const os::Outcome answer = ask(without_outputs(command), {"-M", "-v", "-w"});
    Words directories;
    bool in_list = false;
    for (const std::string& line : split(answer.err, "\n")) {
      if (const auto quoted = after(line, "ignoring nonexistent directory \"")) {
        inputs_.look(quoted->substr(0, quoted->size() - 1));
      }
      in_list = line.ends_with("search starts here:") || (in_list && line.starts_with(' '));
      if (in_list && line.starts_with(' ')) directories.push_back(line.substr(1));
    }
    const Words read = parse_depfile(answer.out);
    if (read.empty() && !directories.empty()) {
      throw Uncacheable(command[0] + " -M printed no list of headers; an option may divert it");
    }
    Words arguments = command;
    append(arguments, macros_);
    add_headers(read, directories, arguments, inputs_, [&] { return predefined_by(command); });
  }

  /// nvcc's own `-M` leaves out the headers of all architectures but one. So each of its runs of
  /// the host's preprocessor is asked instead.
  void ask_nvcc(const Words& command) {
    NvccPlan plan(command);
    if (plan.variables.contains("PATH")) path_ = plan.variables["PATH"];
    for (const Words& step : plan.steps) add_nvcc_step(step);
    inputs_.look(path_in(plan.variables["_HERE_"], "nvcc.profile"));
  }

 private:
  std::string add_tool(const std::string& name) {
    const auto path = os::find_program(name, path_);
    if (!path) throw Uncacheable("cannot find " + name + ", which the compiler runs");
    if (!tools_.insert(*path).second) return *path;
    add_program(*path, inputs_);
    if (!is_known_tool(*path)) inputs_.unknown_reader = *path;
    return *path;
  }

  void add_step(const Words& given) {
    Words response_files;  // Of the tool's own, as from -Wl,@FILE.
    const Words step = expand_response_files(given, response_files);
    for (const std::string& path : response_files) inputs_.add_file(path);
    add_tool(step[0]);
    if (auto plugin = plugin_of(step)) inputs_.unknown_reader = std::move(*plugin);
    for (std::size_t i = 1; i < step.size(); ++i) {
      // The values of these are names, not files to read.
      if (starts_with_any(step[i - 1], {"-dumpbase", "-main-file-name", "-soname"})) continue;
      for (const std::string& path : possible_paths(step[i])) inputs_.add_file(path);
    }
    if (option_values(step, {"-L"}).empty()) return;
    const Words missing = add_linked_libraries(step, inputs_);
    // nvlink passes over the libraries that are only the host's.
    if (!missing.empty() && file_name(step[0]) != "nvlink") {
      throw Uncacheable("cannot tell which file -l" + missing[0] +
                        " is; name its directory with -L");
    }
  }

  void add_nvcc_step(Words step) {
    if (driver_named(file_name(step[0])) != Driver::gcc_or_clang) {
      add_step(step);
      return;
    }
    step[0] = add_tool(step[0]);
    if (contains(step, "-E")) ask_for_headers(step);
    // The step's own sources do not exist yet, which clang would refuse.
    const bool links = !contains(step, "-E") && !contains(step, "-c");
    if (links) {
      std::erase_if(step,
                    [](const std::string& word) { return word.ends_with(".o") && !peek(word); });
      ask_for_steps(step);
    } else if (!std::exchange(knows_host_compiler_, true)) {
      ask_for_steps({step[0], "-c", "-x", "c++", "/dev/null"});
    }
    if (auto plugin = plugin_of(step)) inputs_.unknown_reader = std::move(*plugin);
    if (contains(step, "-wrapper")) inputs_.unknown_reader = "the program of -wrapper";
  }

  /// collect2 runs the linker, and the link-time optimiser runs the back end and the assembler.
  void add_gcc_linker(const Words& step, const Words& own_directories) {
    const Words chosen = option_values(step, {"-fuse-ld"});
    Words names{chosen.empty() ? "ld" : "ld." + chosen.back()};
    if (!option_values(step, {"-flto"}).empty() || contains(step, "-flto")) {
      names.insert(names.end(), {"lto1", "as"});
    }
    for (const std::string& name : names) {
      add_tool(inputs_.search(own_directories, {name}).value_or(name));
    }
  }

  void watch_later_gccs(const std::string& installation) {
    const std::string_view name = file_name(installation);
    int version = 0;
    std::from_chars(name.data(), name.data() + name.size(), version);
    for (int later = version + 1; later <= version + kLaterGccVersions; ++later) {
      inputs_.look(path_in(directory_of(installation), std::to_string(later) + "/crtbegin.o"));
    }
  }

  Inputs& inputs_;
  std::string path_ = os::search_path();
  std::set<std::string> tools_;
  /// The `-D` options of the steps, with those of wrappers, configuration files and `-Wp`.
  Words macros_;
  bool knows_host_compiler_ = false;
};

}  // namespace

Driver driver_named(std::string_view name) {
  const std::string_view compiler = ProgramName(name).compiler();
  if (compiler == "nvcc") return Driver::nvcc;
  return is_one_of(compiler, {"gcc", "clang"}) ? Driver::gcc_or_clang : Driver::unknown;
}

bool is_compiler_named(std::string_view name) { return !ProgramName(name).compiler().empty(); }

std::string preprocess(Driver driver, const Words& command) {
  if (driver != Driver::nvcc) return ask(without_outputs(command), {"-E", "-P", "-w"}).out;
  // Its own -E gives the text for one architecture, and not the host's.
  std::string text;
  for (const Words& step : NvccPlan(command).steps) {
    if (contains(step, "-E")) text += preprocess(Driver::gcc_or_clang, step);
  }
  if (text.empty()) throw Uncacheable(command[0] + " -dryrun lists no run of the preprocessor");
  return text;
}

void add_driver_inputs(Driver driver, const Words& command, Inputs& inputs) {
  check_options(command);
  Inquiry inquiry(inputs);
  if (!is_known_tool(std::filesystem::canonical(command[0]))) inputs.unknown_reader = command[0];
  if (const auto preload = users_preload()) inputs.unknown_reader = *preload;
  if (driver == Driver::nvcc) {
    inquiry.ask_nvcc(command);
  } else {
    inquiry.ask_for_steps(command);
    inquiry.ask_for_headers(command);
  }
}

}  // namespace hotstart::toolchain
