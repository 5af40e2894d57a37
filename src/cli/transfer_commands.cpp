// The commands that copy entries in bulk: export, import, push and pull.

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "adapters/object_store/proteus_import.hpp"
#include "base/encoding/readable.hpp"
#include "cli/cache_directory.hpp"
#include "cli/commands.hpp"
#include "cli/progress_bar.hpp"
#include "cli/report.hpp"
#include "core/settings/units.hpp"
#include "hotstart/error.hpp"
#include "remote/net_module.hpp"
#include "transfer/export.hpp"
#include "transfer/intake.hpp"
#include "transfer/push.hpp"

namespace hotstart::cli {
namespace {

using transfer::Endpoints;
using transfer::Progress;
using Parameters = std::vector<Parameter>;

/// No argument can hold it. An empty value is not the same: `--label "$UNSET"` must not select all.
constexpr std::string_view kNotGiven("\0", 1);

struct TransferOptions {
  std::string path;
  std::vector<std::string> names;
  std::vector<std::string> remotes;
  std::string age{kNotGiven};
  std::string label{kNotGiven};
  std::string toolchain{kNotGiven};
  std::string target{kNotGiven};
  bool compress = false;
  bool replace = false;
};

std::optional<std::string> if_given(const std::string& value, std::string_view option) {
  if (value.empty()) throw UsageError(fmt::format("the value of {} cannot be empty", option));
  return value != kNotGiven ? std::optional(value) : std::nullopt;
}

transfer::Filter filter_of(const TransferOptions& options) {
  transfer::Filter filter{.names = options.names, .label = if_given(options.label, "--label")};
  if (const auto text = if_given(options.age, "--used-within")) {
    const auto age = settings::parse_duration(*text);
    if (!age)
      throw UsageError(fmt::format("--used-within takes a time such as 7d, not '{}'", *text));
    filter.used_within = os::saturate(*age);
  }
  if (filter.label && (filter.used_within || !filter.names.empty())) {
    throw UsageError("--label cannot be combined with --name or --used-within");
  }
  return filter;
}

settings::Config transfer_config(const TransferOptions& options) {
  Settings arguments;
  for (const std::string& url : options.remotes) {
    arguments.remote = arguments.remote.value_or("") + ' ' + url;
  }
  settings::Config config = settings::load_config(arguments);
  print_warnings(config);
  return config;
}

/// Runs `work` under a progress bar, and tells what became of the entries.
template <class F>
Report with_progress(std::string verb, const F& work) {
  ProgressBar bar(std::move(verb));
  Progress progress([&](const Progress::Counts& counts) { bar.update(counts); });
  work(progress, bar);

  const Progress::Counts counts = progress.counts();
  Report::Table problems{"problems", {{"key", "KEY"}, {"reason", "REASON"}}};
  for (const Progress::Problem& problem : progress.problems()) {
    problems.rows.push_back(
        {problem.key ? key_datum(*problem.key) : Report::Datum(), problem.reason});
  }
  const bool failed = !problems.rows.empty();
  return {
      .facts = {{{"copied", "Copied"}, counts.copied},
                {{"bytes", "  their size"}, Report::Size{counts.bytes}},
                {{"present", "Already there"}, counts.present},
                {{"missing", "Not found"}, counts.missing},
                {{"failed", "Failed"}, counts.failed}},
      .tables = {std::move(problems)},
      .remark = failed ? "not everything was copied: " + progress.problems().front().reason : "",
      .failed = failed};
}

/// `with_progress` for a copy into the directory, which may overfill it.
template <class F>
Report taken_in(const settings::Config& config, std::string verb, const F& work) {
  const Endpoints endpoints(config, Endpoints::Use::writing);
  Report report =
      with_progress(std::move(verb), [&](Progress& progress, auto&) { work(endpoints, progress); });
  const std::uint64_t evicted = endpoints.evictions();
  report.facts.push_back({{"evictions", "Evicted"}, evicted});
  if (evicted != 0 && !report.failed) {
    report.remark = fmt::format("{} entries were evicted to stay within max_size and max_entries",
                                readable_count(evicted));
  }
  return report;
}

Report export_entries(const TransferOptions& options) {
  if (!options.path.ends_with(pack::kSuffix)) {
    throw UsageError(fmt::format("the name of a pack must end with {}, but '{}' does not",
                                 pack::kSuffix, options.path));
  }
  const transfer::Filter filter = filter_of(options);
  const Endpoints endpoints(transfer_config(options), Endpoints::Use::reading);
  const auto codec = options.compress ? parcel::Codec::zstd : parcel::Codec::none;
  std::uint64_t size = 0;
  Report report = with_progress("Exporting", [&](Progress& progress, auto&) {
    size = transfer::export_pack(endpoints, filter, options.path, codec, progress);
  });
  report.facts.push_back({{"pack_bytes", "Size of the pack"}, Report::Size{size}});
  report.facts.push_back({{"signed", "Signed"}, endpoints.context().trust.can_sign()});
  return report;
}

Report import_proteus(const TransferOptions& options) {
  if (options.replace) throw UsageError("--replace is only for a pack");
  jit::ProteusOrigin origin{.target = if_given(options.target, "--target")};
  origin.toolchain = if_given(options.toolchain, "--toolchain").value_or(origin.toolchain);
  if (remote::trust_of(settings::load_config()).required()) {
    throw Error(fmt::format(
        "cannot import {}: Proteus's files are unsigned, and trusted_keys or signing_key is set",
        options.path));
  }
  CacheDirectory::for_removing();  // Which throws unless there is a directory to write to.
  Cache cache({.remote = ""});
  const jit::ProteusImport result = jit::import_proteus_directory(cache, options.path, origin);
  Report::Table skipped{"skipped", {{"name", "SKIPPED"}, {"reason", "REASON"}}};
  for (const auto& [name, why] : result.skipped) skipped.rows.push_back({name, why});
  return {.facts = {{{"copied", "Copied"}, result.imported},
                    {{"bytes", "  their size"}, Report::Size{result.bytes}},
                    {{"present", "Already there"}, result.present}},
          .tables = {std::move(skipped)},
          .failed = result.imported + result.present == 0};
}

Report import_entries(const TransferOptions& options) {
  if (const auto found = os::status(options.path); found && found->is_directory()) {
    return import_proteus(options);
  }
  if (options.toolchain != kNotGiven || options.target != kNotGiven) {
    throw UsageError(
        fmt::format("--toolchain and --target are for a directory, which {} is not", options.path));
  }
  return taken_in(transfer_config(options), "Importing",
                  [&](const Endpoints& endpoints, Progress& progress) {
                    transfer::import_pack(endpoints, options.path, options.replace, progress);
                  });
}

Report push_entries(const TransferOptions& options) {
  const transfer::Filter filter = filter_of(options);
  const Endpoints endpoints(transfer_config(options), Endpoints::Use::reading);
  return with_progress("Pushing", [&](Progress& progress, const ProgressBar& bar) {
    transfer::push(endpoints, filter, {.replace = options.replace, .on_terminal = bar.shown()},
                   progress);
  });
}

Report pull_entries(const TransferOptions& options) {
  const auto label = if_given(options.label, "--label");
  return taken_in(transfer_config(options), "Pulling",
                  [&](const Endpoints& endpoints, Progress& progress) {
                    transfer::pull(endpoints, label, options.replace, progress);
                  });
}

Parameter label_parameter(TransferOptions& options) {
  return {"--label", "Only what the runs with this label used", &options.label, "NAME"};
}

Parameter remote_parameter(TransferOptions& options) {
  return {"--remote", "Use this in place of the remote setting", &options.remotes, "URL"};
}

Parameter replace_parameter(TransferOptions& options) {
  return {"--replace", "Also copy the entries that are there already", &options.replace};
}

Parameters with_filters(TransferOptions& options, Parameters parameters) {
  parameters.push_back(
      {"--name", "Only entries whose name matches, as in 'triton*'", &options.names, "PATTERN"});
  parameters.push_back(
      {"--used-within", "Only entries used this recently, as in 7d", &options.age, "TIME"});
  parameters.push_back(label_parameter(options));
  return parameters;
}

}  // namespace

Command export_command() {
  const auto options = std::make_shared<TransferOptions>();
  return reporting_command(
      "export", "Write entries to one file, a pack",
      with_filters(*options, {{"FILE", "The pack, whose name ends with .hotpack", &options->path},
                              {"--compress", "Make it smaller, but not usable in place",
                               &options->compress}}),
      [options] { return export_entries(*options); },
      "# Pack all that is cached, for a container image\n"
      "hotstart export kernels.hotpack\n"
      "# Pack what one kind of job uses, for a release\n"
      "hotstart export serve.hotpack --label serve --compress\n");
}

Command import_command() {
  const auto options = std::make_shared<TransferOptions>();
  return reporting_command(
      "import", "Copy a pack's entries into the cache",
      {{"FILE", "The pack, or a directory that Proteus has cached in", &options->path},
       replace_parameter(*options),
       {"--toolchain", "What made Proteus's objects", &options->toolchain, "TEXT"},
       {"--target", "What they run on, if not this host", &options->target, "TEXT"}},
      [options] { return import_entries(*options); },
      "# Fill the cache from a release\n"
      "hotstart import serve.hotpack\n");
}

Command push_command() {
  const auto options = std::make_shared<TransferOptions>();
  return reporting_command(
      "push", "Send the remotes the entries that they lack",
      with_filters(*options, {remote_parameter(*options), replace_parameter(*options)}),
      [options] { return push_entries(*options); },
      "# Send what uploads have left behind\n"
      "hotstart push\n"
      "# Publish one job's kernels on the Hugging Face Hub\n"
      "hotstart push --remote hf://owner/kernels --label serve\n");
}

Command pull_command() {
  const auto options = std::make_shared<TransferOptions>();
  return reporting_command(
      "pull", "Fetch the remotes' entries into the cache",
      {remote_parameter(*options), replace_parameter(*options), label_parameter(*options)},
      [options] { return pull_entries(*options); },
      "# Warm this machine up for one kind of job\n"
      "hotstart pull --label serve\n");
}

}  // namespace hotstart::cli
