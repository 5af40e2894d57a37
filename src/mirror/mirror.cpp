#include "mirror/mirror.hpp"

#include <fmt/core.h>

#include <utility>

namespace hotstart::mirror {

Mirror::Mirror(Store& store, const Key& scope, const std::string& directory)
    : Mirror(store, scope, directory, nullptr) {}

Mirror::Mirror(Store& store, const Key& scope, Site& site)
    : Mirror(store, scope, site.path(), &site) {}

Mirror::Mirror(Store& store, const Key& scope, std::string directory, Site* site)
    : store_(store), scope_(scope), directory_(std::move(directory)), site_(site) {
  Listing listing = store.read(scope);
  Restored restored = restore(store, listing, directory_, site == nullptr || site->alone());
  if (site != nullptr) site->end_turn();
  if (!restored.fault.empty()) {
    store.warn("restore", fmt::format("the tool will have to make some of its files again: {}",
                                      restored.fault));
  }
  restored_ = restored.files.size();
  if (store.config().readonly) return;

  unspread_ = std::move(listing);
  publisher_.emplace(store, scope, directory_, std::move(restored));
  if (site != nullptr && site->peer_was_killed()) publisher_->doubt_changes();
  os::attempt([&] { periodic_.emplace([this] { publish(Writer::running); }); });
}

void Mirror::finish(Writer writer) noexcept {
  periodic_.reset();
  if (publisher_) publish(writer);
  const bool is_clean = publisher_ ? !publisher_->left_doubts() : writer == Writer::succeeded;
  if (site_ != nullptr && is_clean) os::attempt([&] { site_->leave_in_order(); });
  publisher_.reset();
}

void Mirror::publish(Writer writer) noexcept {
  try {
    if (site_ != nullptr && site_->peer_was_killed()) publisher_->doubt_changes();
    published_ += publisher_->publish(writer);
    store_.spread(scope_, std::exchange(unspread_, {}));
  } catch (const std::exception& error) {
    os::attempt([&] {
      store_.warn("publish",
                  fmt::format("new files in {} are not kept: {}", directory_, error.what()));
    });
  }
}

}  // namespace hotstart::mirror
