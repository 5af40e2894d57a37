#pragma once

#include "transfer/progress.hpp"
#include "transfer/selection.hpp"

namespace hotstart::transfer {

struct PushOptions {
  /// Sends even the entries that a remote has.
  bool replace = false;
  /// Lets huggingface_hub draw its own progress on stderr.
  bool on_terminal = false;
};

/// Sends entries to each remote that takes pushes. Throws UsageError if none does.
void push(const Endpoints& endpoints, const Filter& filter, const PushOptions& options,
          Progress& progress);

/// One commit of a pack and the index, made again for as long as others commit first. Throws if it
/// fails, and then nothing that `progress` counted as copied has arrived.
void push_to_hub(const Endpoints& endpoints, const settings::Url& url, const Selection& selection,
                 const PushOptions& options, Progress& progress);

/// The same for an OCI registry. If it fails after its upload, the next push by any host finishes
/// it.
void push_to_registry(const Endpoints& endpoints, const settings::Url& url,
                      const Selection& selection, const PushOptions& options, Progress& progress);

}  // namespace hotstart::transfer
