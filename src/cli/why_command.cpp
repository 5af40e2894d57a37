#include <fmt/core.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "api/wiring.hpp"
#include "base/encoding/text.hpp"
#include "base/encoding/wire.hpp"
#include "cli/cache_directory.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "core/settings/units.hpp"
#include "insight/why/explainer.hpp"

namespace hotstart::cli {
namespace {

struct WhyOptions {
  std::string key;
  std::string limit = "20";
  bool json = false;
};

std::size_t parse_limit(std::string_view text) {
  const std::size_t limit = parse_number<std::size_t>(text).value_or(0);
  if (limit == 0) {
    throw UsageError(fmt::format("--limit takes a number from 1 up, not '{}'", text));
  }
  return limit;
}

nlohmann::ordered_json explanation_json(const why::Explanation& explanation) {
  using Object = nlohmann::ordered_json;
  const auto moment = [](os::Duration time) {
    return time.count() != 0 ? Object(Report::Seconds(time).count()) : Object();
  };
  const auto text = [](const std::optional<std::string>& value) {
    return value && !value->empty() ? Object(*value) : Object();
  };
  Object nearest;
  Object differences = Object::array();
  if (const auto& found = explanation.nearest) {
    nearest = {{"key", key_datum(found->key).text},
               {"place", found->place},
               {"stored", moment(found->stored)}};
    for (const why::Difference& difference : found->differences) {
      differences.push_back({{"field", difference.field},
                             {"stored", text(difference.stored)},
                             {"wanted", text(difference.wanted)},
                             {"text", difference.text}});
    }
  }
  return {{"key", key_datum(explanation.key).text},
          {"name", text(explanation.name)},
          {"time", moment(explanation.time)},
          {"reason", explanation.reason()},
          {"detail", text(explanation.cause.detail)},
          {"since", moment(explanation.cause.since)},
          {"nearest", nearest},
          {"differences", differences},
          {"changing_fields", explanation.changing_fields},
          {"notes", explanation.notes},
          {"text", explanation.text()}};
}

void print_explanations(const std::vector<why::Explanation>& explanations, bool json) {
  if (!json) {
    std::string text;
    for (const why::Explanation& explanation : explanations) text += explanation.text() + '\n';
    return print_output(text);
  }
  auto misses = nlohmann::ordered_json::array();
  for (const auto& explanation : explanations) misses.push_back(explanation_json(explanation));
  const nlohmann::ordered_json document{{"misses", std::move(misses)}};
  print_output(document.dump(2, ' ', true, nlohmann::ordered_json::error_handler_t::replace) +
               '\n');
}

/// What the directory lacks, a lookup may still fetch.
void note_remote_copy(detail::TierChain& chain, why::Explanation& explanation) {
  for (const auto& remote : chain.fleet().remotes()) {
    bool found = false;
    os::attempt([&] { found = remote->contains(explanation.key); });
    if (!found) continue;
    explanation.notes.push_back("a lookup would then ask " + remote->name() +
                                ", which has an entry");
    return;
  }
}

int explain_misses(const WhyOptions& options) {
  const std::size_t limit = parse_limit(options.limit);
  settings::Config config = load_settings();
  const CacheDirectory cache = CacheDirectory::of(config);
  config.readonly = true;
  config.disable = false;
  const detail::Wiring wiring(config, {config.dir, {}, {}});
  detail::TierChain& chain = *wiring.chain;
  why::Explainer explainer(chain.tiers());

  std::vector<why::Explanation> explanations;
  for (const why::JournalRow& miss : explainer.latest_misses(limit, options.key)) {
    explanations.push_back(explainer.explain(miss));
  }
  if (!options.key.empty() && explanations.empty()) {
    if (options.key.size() < kShortestPrefix || !wire::is_hex(settings::lower_case(options.key))) {
      throw UsageError(
          fmt::format("'{}' is not a key, nor the name of anything that has missed", options.key));
    }
    const std::string digits = key_digits(options.key);
    const Digest key = cache.only_key(digits, explainer.find_keys(digits));
    explanations.push_back(explainer.explain(explainer.reconstruct(key)));
    if (explanations.back().time.count() == 0) note_remote_copy(chain, explanations.back());
  }
  print_explanations(explanations, options.json);
  if (explanations.empty()) print_message("no miss is on record in " + cache.layout.dir());
  return kSuccess;
}

}  // namespace

Command why_command() {
  const auto options = std::make_shared<WhyOptions>();
  return {.name = "why",
          .summary = "Explain the latest misses, or one key's",
          .parameters = {{"[KEY]", "A key, its first digits, or a function's name", &options->key},
                         {"--limit", "Explain at most N (default: 20)", &options->limit, "N"},
                         json_flag(options->json)},
          .run = [options] { return explain_misses(*options); },
          .examples =
              "# After a start that was slower than it should be\nhotstart why\n"
              "# A key from a log or from hotstart ls\nhotstart why 656f4d\n"};
}

}  // namespace hotstart::cli
