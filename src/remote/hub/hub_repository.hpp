#pragma once

#include <memory>
#include <string>

#include "core/settings/url.hpp"
#include "remote/hub/hub_index.hpp"
#include "remote/store.hpp"

namespace hotstart::remote {

/// The parts of an `hf://` URL.
struct HubAddress {
  explicit HubAddress(const settings::Url& url) : is_dataset(url.host == "datasets") {
    const std::string whole = is_dataset ? url.path.substr(1) : url.host + url.path;
    repository = whole.substr(0, whole.find('@'));
    if (whole.size() > repository.size() + 1) revision = whole.substr(repository.size() + 1);
  }

  bool is_dataset;
  /// `owner/name`
  std::string repository;
  std::string revision = "main";
};

/// The Store that the network module opens for such a URL. It only reads.
class HubRepository : public remote::Store {
 public:
  struct Snapshot {
    /// The commit that the revision stood at. Empty if the server did not say.
    std::string commit;
    HubIndex index;
  };

  /// The index as it was last read, which `list` always does anew. Null before that.
  [[nodiscard]] virtual std::shared_ptr<const Snapshot> snapshot() const = 0;
};

}  // namespace hotstart::remote
