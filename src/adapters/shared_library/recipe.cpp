#include "adapters/shared_library/recipe.hpp"

#include <cerrno>
#include <utility>

#include "base/os/identity.hpp"
#include "base/os/process.hpp"
#include "hotstart/detail/unstored.hpp"
#include "toolchain/environment.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/mentions.hpp"
#include "toolchain/observer.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::jit {
namespace {

using toolchain::Words;
using Source = SharedLibrary::Source;

bool is_c(const Source& source) { return source.language == SharedLibrary::Language::c; }

/// Its command has the source's flags.
toolchain::Toolchain find_compiler(const Source& source) {
  const char* const variable = is_c(source) ? "CC" : "CXX";
  // As for make, the variable may hold a launcher and flags too.
  Words command = source.compiler.empty()
                      ? toolchain::unquote(os::environment(variable).value_or(""))
                      : Words{source.compiler};
  if (command.empty()) command.emplace_back(is_c(source) ? "cc" : "c++");
  toolchain::append(command, source.flags);
  for (const std::string& word : command) {
    if (word.find('\0') != std::string::npos) {
      throw UsageError("the compiler's name or one of its flags has a NUL character in it");
    }
  }
  auto toolchain = toolchain::Toolchain::find(command);
  if (!toolchain) {
    throw UsageError("cannot find the compiler '" + command[0] +
                     "'; install it, or name another in " + variable + " or in Source::compiler");
  }
  return std::move(*toolchain);
}

Words expanded_flags(const toolchain::Toolchain& toolchain) {
  Words files;
  return toolchain::expand_response_files({toolchain.command.begin() + 1, toolchain.command.end()},
                                          files);
}

Words movable_directories(const toolchain::Toolchain& toolchain, const Words& flags) {
  Words directories{toolchain.prefix};
  toolchain::append(directories, toolchain::include_directories(flags));
  toolchain::append(directories, toolchain::option_values(flags, {"-L", "-B", "--sysroot"}));
  return directories;
}

Value portable_flag(const std::string& flag, toolchain::Roots& roots) {
  const std::size_t slash = flag.find('/');
  const std::string option = flag.substr(0, slash);
  if (slash == std::string::npos ||
      !toolchain::is_one_of(option, {"", "-I", "-isystem", "-iquote", "-idirafter", "-include",
                                     "-L", "-B", "--sysroot="})) {
    return roots.literal(flag);
  }
  return Value::list({option, roots.portable(flag.substr(slash))});
}

void write_source(const std::string& path, std::string_view text) {
  const os::Fd file = os::create_exclusive(path, 0600);
  if (!file) throw os::Error(EEXIST, "create", path);
  file.write_at(0, text);
  file.check_close();
}

/// The directory is gone by the time anyone reads a message.
std::string without_scratch(std::string message, const std::string& scratch) {
  for (std::size_t at = 0; (at = message.find(scratch + '/', at)) != std::string::npos;) {
    message.erase(at, scratch.size() + 1);
  }
  return message;
}

[[noreturn]] void refuse(const std::string& compiler, const os::Outcome& outcome,
                         const std::string& scratch) {
  const std::string log = without_scratch(outcome.out + outcome.err, scratch);
  if (outcome.signal != 0) {
    throw CompileError(compiler + " was killed by signal " + std::to_string(outcome.signal), log);
  }
  throw CompileError(
      outcome.status != 0
          ? compiler + " failed with status " + std::to_string(outcome.status)
          : compiler + " wrote no library; look for a flag such as -o or -fsyntax-only",
      log);
}

}  // namespace

Recipe::Recipe(const Source& source, const Value& machine)
    : source_(source),
      toolchain_(find_compiler(source)),
      flags_(expanded_flags(toolchain_)),
      roots_(movable_directories(toolchain_, flags_)),
      key_(make_key(machine)) {}

Key Recipe::make_key(const Value& machine) {
  std::vector<Value> flags;
  flags.reserve(flags_.size());
  for (const std::string& flag : flags_) flags.push_back(portable_flag(flag, roots_));
  std::vector<Key::Field> fields = toolchain_.fields(flags_, roots_);
  fields.push_back({"source", roots_.literal(source_.text)});
  fields.push_back({"language", is_c(source_) ? "c" : "c++"});
  fields.push_back({"flags", Value::list(flags)});
  fields.push_back({"host", machine});
  if (!toolchain_.is_compiler) toolchain::add_environment(roots_, fields);
  return Key("shared_library", fields);
}

Claim Recipe::claim(Cache& cache, const Options& options) {
  return roots_.claim(cache, key_, toolchain::Observer::options_for(options, roots_));
}

Entry Recipe::build(Cache& cache, Claim& claim) const {
  const std::string scratch = claim.scratch();
  const std::string library = toolchain::path_in(scratch, kMember);
  write_source(source_in(scratch), source_.text);
  const Words flags(toolchain_.command.begin() + 1, toolchain_.command.end());
  toolchain::Roots roots = roots_;
  toolchain::Observer observer(toolchain_, command(scratch, flags_), roots);
  const os::Outcome outcome =
      observer.run({.words = command(scratch, flags), .environment = {"TMPDIR=" + scratch}});
  if (outcome.status != 0 || !toolchain::peek(library))
    refuse(toolchain_.command[0], outcome, scratch);

  Files files{{kMember, File(library)}};
  try {
    toolchain::Inputs& inputs = observer.trace().inputs;
    if (!observer.works()) inputs = ask_for_inputs(scratch);
    for (const std::string& log : observer.trace().appended) inputs.statuses.erase(log);
    observer.examine_inputs(files);
    const std::string place = std::filesystem::canonical(scratch);
    inputs.forget([&](const std::string& path) {
      return toolchain::is_within(path, scratch) || toolchain::is_within(path, place) ||
             (toolchain::is_within(scratch, path) && !inputs.listings.contains(path));
    });
    observer.examine_output_file(library, files);
    observer.record(files);
  } catch (const std::runtime_error& error) {
    detail::report_unstored(cache, key_.name(), without_scratch(error.what(), scratch));
    return detail::unstored_entry(key_, files);
  }
  return claim.publish(files);
}

toolchain::Inputs Recipe::ask_for_inputs(const std::string& scratch) const {
  toolchain::Inputs inputs;
  inputs.add_named_files(flags_);
  toolchain::add_program(toolchain_.command[0], inputs);
  toolchain::add_driver_inputs(toolchain::Driver::gcc_or_clang, command(scratch, flags_), inputs);
  if (!inputs.unknown_reader.empty()) {
    throw toolchain::Uncacheable("the system forbids tracing, so what " + inputs.unknown_reader +
                                 " reads is not known");
  }
  return inputs;
}

Words Recipe::command(const std::string& scratch, const Words& flags) const {
  // The map keeps the directory's random name out of __FILE__ and the debug information.
  Words words{toolchain_.command[0],
              "-shared",
              "-fPIC",
              "-ffile-prefix-map=" + scratch + "/=",
              "-o",
              toolchain::path_in(scratch, kMember),
              source_in(scratch)};
  toolchain::append(words, flags);
  return words;
}

std::string Recipe::source_in(const std::string& scratch) const {
  return toolchain::path_in(scratch, is_c(source_) ? "source.c" : "source.cpp");
}

}  // namespace hotstart::jit
