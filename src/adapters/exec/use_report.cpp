#include "adapters/exec/use_report.hpp"

#include <array>
#include <filesystem>

#include "adapters/exec/outputs.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/process.hpp"
#include "core/entry/conditions.hpp"
#include "core/entry/entry_data.hpp"
#include "core/key/access.hpp"

namespace hotstart::exec {

using toolchain::Use;

UseReport::UseReport()
    : logs_(toolchain::split(os::variable(toolchain::kUseLogsVariable).value_or(""), "\t")) {
  if (logs_.empty()) return;
  std::error_code gone;
  directory_ = std::filesystem::current_path(gone);
  head_ = Use::now(Use::Kind::compile_begins, 0);
  add_text(Use::Kind::compile_begins, {});
  send();
}

UseReport::~UseReport() {
  if (!logs_.empty() && os::attempt([&] { add_text(Use::Kind::compile_ends, {}); })) send();
}

void UseReport::add(const toolchain::Trace& trace) {
  if (logs_.empty()) return;
  if (!trace.obstacle.empty()) add_unknown(trace.obstacle);
  const toolchain::Inputs& inputs = trace.inputs;
  for (const std::string& path : trace.outputs) add_path(Use::Kind::made, path);
  for (const std::string& path : inputs.present) add_path(Use::Kind::read, path);
  for (const std::string& path : inputs.absent) add_path(Use::Kind::absence, path);
  for (const auto& row : inputs.listings) add_path(Use::Kind::listing, row.first);
}

void UseReport::add(const Entry& entry, const toolchain::Roots& roots) {
  if (logs_.empty()) return;
  for (const std::string& path : paths_of_outputs(entry, roots)) add_path(Use::Kind::made, path);
  const auto places = roots.for_this_place({}).roots;
  using Kind = entry::Condition::Kind;
  for (const auto& condition : entry::conditions_of(detail::Access::data(entry).blob().head())) {
    std::string path(condition.name);
    if (condition.root > 0) path = toolchain::path_in(places.at(condition.root - 1).native(), path);
    if (condition.kind == Kind::file) add_path(Use::Kind::read, path);
    if (condition.kind == Kind::absence) add_path(Use::Kind::absence, path);
    if (condition.kind == Kind::listing) add_path(Use::Kind::listing, path);
  }
}

void UseReport::add_unknown(std::string_view why) {
  add_text(Use::Kind::unknown, std::string("what a command read is not known: ").append(why));
}

void UseReport::add_path(Use::Kind kind, const std::string& path) {
  const std::string whole = toolchain::path_in(directory_, path);
  add_text(kind, whole);
  if (kind != Use::Kind::read || toolchain::is_in_system(whole)) return;
  // The way to it may be a link that the job made, and soon removes.
  std::error_code gone;
  const std::string real = std::filesystem::canonical(whole, gone);
  if (!gone && real != whole) add_text(kind, real);
}

void UseReport::add_text(Use::Kind kind, std::string_view text) {
  unsent_.append(wire::bytes_of(Use{head_.time, head_.process, kind, text.size()})).append(text);
}

void UseReport::send() noexcept {
  for (const std::string& log : logs_) {
    toolchain::append_to_use_log(log.c_str(), std::array{toolchain::part_of(unsent_)});
  }
  unsent_.clear();
}

}  // namespace hotstart::exec
