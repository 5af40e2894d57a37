#include "transfer/selection.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "core/disk/maintenance.hpp"
#include "core/entry/variants.hpp"
#include "hotstart/error.hpp"
#include "transfer/endpoints.hpp"

namespace hotstart::transfer {
namespace {

bool passes(const disk::Description& entry, const Filter& filter, os::Duration now) {
  const auto matches = [name = std::string(entry.key.name)](const std::string& pattern) {
    return name == pattern || ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  return (filter.names.empty() || std::ranges::any_of(filter.names, matches)) &&
         (!filter.used_within || now - entry.last_used <= *filter.used_within);
}

}  // namespace

Selection select(const Endpoints& endpoints, const Filter& filter) {
  const disk::Layout& layout = endpoints.disk().layout();
  std::optional<Label> label;
  if (filter.label) label = find_label(endpoints, *filter.label);
  Selection selection;
  const os::Duration now = os::wall_now();
  for (const Digest& key : label ? label->keys() : disk::list_keys(layout)) {
    // What cannot be read is selected, so that its failure is reported.
    bool is_entry = true;
    os::attempt([&] {
      const auto found = disk::describe(layout, key);
      if (found && merge_for(found->head) == entry::Variants::merge) {
        is_entry = false;
      } else if (!found || !passes(*found, filter, now)) {
        is_entry = label.has_value();  // Another tier may have it.
      } else if (merge_for(found->head) != nullptr) {
        if (auto blob = endpoints.local().get(key)) selection.lists.push_back(std::move(blob));
        is_entry = false;
      }
    });
    if (is_entry) selection.keys.push_back(key);
  }
  if (label) selection.lists.push_back(label->blob());
  return selection;
}

Label find_label(const Endpoints& endpoints, std::string_view name) {
  Label label(name, endpoints.config().salt);
  label.absorb(label.copy_in(endpoints.local()));
  for (const Endpoints::Outside& source : endpoints.outside()) {
    try {
      if (auto blob = source.tier->get(label.digest())) label.absorb(Label(std::move(blob)));
    } catch (const std::runtime_error& error) {
      endpoints.events().log(LogLevel::warning, "cannot read the label from {}: {}",
                             source.url.name, error.what());
    }
  }
  if (!label.empty()) return label;
  throw Error(fmt::format(
      "no keys are known for the label '{}'. `hotstart run --label` records them, under its salt",
      name));
}

}  // namespace hotstart::transfer
