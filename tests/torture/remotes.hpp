#pragma once

#include <array>
#include <string>
#include <string_view>

#include "process.hpp"

namespace hotstart::torture {

/// One of each kind that holds leases: Redis, a shared directory, and MinIO.
class Remotes {
 public:
  static constexpr std::array<std::string_view, 3> kNames{"Redis", "files", "MinIO"};

  /// It also sets the variables that hold the bucket's credentials.
  explicit Remotes(const Site& site);

  /// By its place in kNames.
  [[nodiscard]] std::string url(std::size_t kind) const;
  /// Where the shared directory has its parcels.
  [[nodiscard]] disk::Layout parcels() const { return {root_ / "shared/parcels", 0600}; }

  /// It comes back empty.
  void restart_redis();
  void restart_minio();

 private:
  fs::path root_;
  std::string redis_port_;
  std::string minio_port_;
  Process redis_;
  Process minio_;
};

}  // namespace hotstart::torture
