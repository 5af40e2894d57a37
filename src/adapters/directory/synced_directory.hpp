#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "adapters/directory/periodic.hpp"
#include "adapters/directory/publisher.hpp"
#include "adapters/directory/repository.hpp"
#include "adapters/directory/shared_folder.hpp"

namespace hotstart::directory {

/// Keeps a tool's cache directory and the listing of one scope in step: it fills the directory,
/// and then publishes what the tool finishes there. A fault after the start is only a warning.
class SyncedDirectory {
 public:
  /// The directory is the caller's alone, unless it is that of `folder`, whose turn this ends.
  /// With `needs_proof`, which needs a folder and `inputs`, files that a WriteWatch doubts stay on
  /// this host. `may_publish` is asked before each publication, on any thread. Throws os::Error if
  /// it cannot be used.
  SyncedDirectory(Repository& store, const Key& scope, std::string directory,
                  SharedFolder* folder = nullptr, bool needs_proof = false,
                  std::function<bool()> may_publish = {}, JobInputs* inputs = nullptr);

  /// For Launch::inspect.
  void inspect(int job) noexcept {
    if (watch_) watch_->inspect(job);
  }
  /// Publishes for the last time.
  void finish(Writer writer) noexcept;

  /// How many files and links the directory started with.
  [[nodiscard]] std::size_t restored() const noexcept { return restored_; }
  /// How many have been published. To be read after `finish`.
  [[nodiscard]] std::size_t published() const noexcept { return published_; }
  /// How many stay on this host, likewise.
  [[nodiscard]] std::size_t withheld() const noexcept { return withheld_; }
  /// See Publisher::doubt.
  [[nodiscard]] const std::string& doubt() const noexcept { return doubt_; }

 private:
  void publish(Writer writer) noexcept;

  Repository& store_;
  Key scope_;
  std::string directory_;
  SharedFolder* folder_;
  std::function<bool()> may_publish_;
  std::size_t restored_ = 0;
  std::size_t published_ = 0;
  std::size_t withheld_ = 0;
  std::string doubt_;
  /// The listing of the start, until it has been spread, which the tool need not wait for.
  Listing unspread_;
  std::optional<WriteWatch> watch_;
  /// Unset if nothing may be written.
  std::optional<Publisher> publisher_;
  std::optional<Periodic> periodic_;
};

}  // namespace hotstart::directory
