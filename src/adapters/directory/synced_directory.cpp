#include "adapters/directory/synced_directory.hpp"

#include <fmt/core.h>

#include <utility>

namespace hotstart::directory {

SyncedDirectory::SyncedDirectory(Repository& store, const Key& scope, std::string directory,
                                 SharedFolder* folder, bool needs_proof,
                                 std::function<bool()> may_publish, JobInputs* inputs)
    : store_(store),
      scope_(scope),
      directory_(std::move(directory)),
      folder_(folder),
      may_publish_(std::move(may_publish)) {
  Listing listing = store.read(scope);
  Restored restored = restore(store, inputs != nullptr ? inputs->select(listing) : listing,
                              directory_, folder == nullptr || folder->alone(),
                              needs_proof && folder->was_in_order() && inputs->are_proved());
  if (inputs != nullptr) inputs->begin(restored.has_unlisted);
  if (folder != nullptr) folder->end_turn();
  if (!restored.fault.empty()) {
    store.warn("restore", fmt::format("the tool will have to make some of its files again: {}",
                                      restored.fault));
  }
  restored_ = restored.files.size();
  if (store.config().readonly) return;

  unspread_ = std::move(listing);
  if (needs_proof) {
    watch_.emplace(
        directory_, [&](const std::string& path) { return restored.files.contains(path); },
        [folder] { return folder->has_had_peers(); });
  }
  publisher_.emplace(store, scope, directory_, std::move(restored), watch_ ? &*watch_ : nullptr,
                     inputs);
  if (folder != nullptr && folder->peer_was_killed()) publisher_->distrust_changes();
  os::attempt([&] { periodic_.emplace([this] { publish(Writer::running); }); });
}

void SyncedDirectory::finish(Writer writer) noexcept {
  periodic_.reset();
  if (publisher_) publish(writer);
  const bool is_clean = publisher_ ? !publisher_->left_files_unsure() : writer == Writer::succeeded;
  if (folder_ != nullptr && is_clean) os::attempt([&] { folder_->leave_in_order(); });
  publisher_.reset();
  watch_.reset();
}

void SyncedDirectory::publish(Writer writer) noexcept {
  try {
    if (may_publish_ && !may_publish_()) return;
    if (folder_ != nullptr && folder_->peer_was_killed()) publisher_->distrust_changes();
    published_ += publisher_->publish(writer);
    withheld_ = publisher_->withheld();
    doubt_ = publisher_->doubt();
    store_.spread(scope_, std::exchange(unspread_, {}));
  } catch (const std::exception& error) {
    os::attempt([&] {
      store_.warn("publish",
                  fmt::format("new files in {} are not kept: {}", directory_, error.what()));
    });
  }
}

}  // namespace hotstart::directory
