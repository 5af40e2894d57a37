#include "adapters/exec/untraced.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "toolchain/depfile.hpp"
#include "toolchain/headers.hpp"
#include "toolchain/libraries.hpp"
#include "toolchain/mentions.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::exec {

using toolchain::Uncacheable;

Untraced::Untraced(const Request& request, const toolchain::Toolchain& toolchain, Words command)
    : request_(request), command_(std::move(command)), takes_input_(!toolchain.is_compiler) {
  const bool is_driver = toolchain.driver != toolchain::Driver::unknown;
  const bool is_declared = !request.inputs.empty() || !request.depfile.empty();
  if (!is_driver && !is_declared) {
    throw Uncacheable(
        "the system forbids tracing, so its files must be named with --input and --output");
  }
  Words outputs = request.outputs;
  if (!request.depfile.empty()) outputs.push_back(request.depfile);
  if (is_driver) toolchain::append(outputs, toolchain::option_values(command_, {"-MF"}));
  if (const auto flag = std::ranges::find(command_, "-o"); is_driver && command_.end() - flag > 1) {
    outputs.push_back(flag[1]);
  }
  const std::set<std::string> distinct(outputs.begin(), outputs.end());
  trace_.outputs.assign(distinct.begin(), distinct.end());

  trace_.inputs.add_named_files({command_.begin() + 1, command_.end()});
  toolchain::add_program(command_[0], trace_.inputs);
  if (is_driver) toolchain::add_driver_inputs(toolchain.driver, command_, trace_.inputs);
  if (!is_declared && !trace_.inputs.unknown_reader.empty()) {
    throw Uncacheable("the system forbids tracing, so what " + trace_.inputs.unknown_reader +
                      " reads must be named with --input");
  }
  before_ = look_around();
}

toolchain::Trace Untraced::finish() {
  if (takes_input_ && input_.was_read()) {
    throw Uncacheable("it may have read standard input; give it files, and </dev/null");
  }
  std::set<std::string> written;
  for (const auto& [path, now] : look_around()) {
    const auto before = before_.find(path);
    if (before != before_.end() && before->second.same_state(now)) continue;
    if (!is_output(path)) {
      throw Uncacheable(path + " was written while the command ran; if it is an output, name it " +
                        "with --output");
    }
    written.insert(path);
  }
  for (const std::string& output : trace_.outputs) {
    if (!written.contains(output)) throw Uncacheable("it did not write the output " + output);
  }
  if (!request_.depfile.empty()) {
    toolchain::add_headers(toolchain::parse_depfile(os::read_file(request_.depfile).value_or("")),
                           toolchain::include_directories(command_), command_, trace_.inputs);
  }
  trace_.inputs.forget([&](const std::string& path) { return is_output(path); });
  return std::move(trace_);
}

Untraced::States Untraced::look_around() const {
  Words named = trace_.outputs;
  for (std::size_t i = 1; i < command_.size(); ++i) {
    toolchain::append(named, toolchain::possible_paths(command_[i]));
  }
  std::set<std::string> directories{"."};
  for (const std::string& path : trace_.outputs) directories.insert(toolchain::directory_of(path));
  std::set<std::string_view> stems{"a", "elf"};  // Of a.out, and of ptxas's elf.o.
  const auto stem_of = [](std::string_view name) { return name.substr(0, name.find('.', 1)); };
  for (const std::string& path : named) stems.insert(stem_of(toolchain::file_name(path)));

  Words paths = named;
  for (const std::string& directory : directories) {
    for (const std::string& name : os::list_directory(directory)) {
      if (stems.contains(stem_of(name))) paths.push_back(toolchain::path_in(directory, name));
    }
  }
  States states;
  for (const std::string& path : paths) {
    const auto status = path.starts_with("/dev/std") ? std::nullopt : toolchain::peek(path);
    if (status && status->is_file()) states.emplace(path, *status);
  }
  return states;
}

bool Untraced::is_output(const std::string& path) const {
  return toolchain::names_one_of(path, trace_.outputs);
}

}  // namespace hotstart::exec
