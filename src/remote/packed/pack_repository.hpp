#pragma once

#include <memory>
#include <string>

#include "remote/packed/pack_index.hpp"
#include "remote/store.hpp"

namespace hotstart::remote {

class Registry;

/// The Store that the network module opens for a URL that `holds_packs`. As a Store it only reads.
class PackRepository : public Store {
 public:
  struct Snapshot {
    /// Tells this state of the repository from others. Empty if the server did not say.
    std::string commit;
    PackIndex index;
  };

  /// The index as it was last read, which `list` always does anew. Null before that.
  [[nodiscard]] virtual std::shared_ptr<const Snapshot> snapshot() const = 0;
  /// Null unless it is in an OCI registry.
  virtual Registry* registry() noexcept { return nullptr; }
};

}  // namespace hotstart::remote
