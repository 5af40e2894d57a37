#pragma once

#include <memory>
#include <utility>

#include "base/encoding/wire.hpp"
#include "remote/bucket/bucket_leases.hpp"
#include "remote/module/object_name.hpp"

namespace hotstart::net {

/// What the stores in a bucket share: all but the moving of parcels.
class BucketStore : public remote::Store {
 public:
  std::optional<std::vector<Digest>> list() final {
    std::vector<Digest> keys;
    objects_->list(format_namespace(), [&](std::string_view name, std::uint64_t /*size*/) {
      const auto key = wire::from_hex<Digest>(name.substr(name.rfind('/') + 1));
      if (key && name == object_name(*key)) keys.push_back(*key);
    });
    return keys;
  }

  const lease::LeaseStore* leases() final {
    if (leases_.probe()) return &leases_;
    warn("it does not honour conditional writes, so hosts do not wait for each other's compiles");
    return nullptr;
  }

 protected:
  BucketStore(std::shared_ptr<const Bucket> bucket, const remote::StoreOptions& options)
      : objects_(std::move(bucket)), warn_(options.warn), leases_(objects_, options.lease) {}

  void warn(std::string_view message) const { warn_(message); }

 private:
  std::shared_ptr<const Bucket> objects_;
  std::function<void(std::string_view)> warn_;
  BucketLeases leases_;
};

}  // namespace hotstart::net
