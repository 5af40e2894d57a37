#pragma once

// What the campaign's two parts share. docs/contributing/testing.md says what each does.

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/clock.hpp"
#include "core/disk/layout.hpp"
#include "hotstart/cache.hpp"

namespace hotstart::torture {

namespace fs = std::filesystem;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

/// A local disk, one disguised as NFS, and one that suffers power cuts.
enum class Host : std::uint8_t { local, network, unsteady };
constexpr std::array kHosts{Host::local, Host::network, Host::unsteady};

constexpr os::Duration kHang = 60s;

/// The directory that holds all of a campaign's files.
struct Site {
  fs::path root;

  [[nodiscard]] fs::path dir(Host host) const {
    return root / std::to_string(static_cast<int>(host));
  }
  [[nodiscard]] disk::Layout layout(Host host) const { return {dir(host), 0600}; }
  /// TMPDIR.
  [[nodiscard]] fs::path scratch() const { return root / "tmp"; }
};

/// Throws what fails the campaign.
void require(bool condition, std::string_view what);

inline std::uint64_t below(std::mt19937_64& random, std::uint64_t limit) {
  return random() % limit;
}

/// Makes its directories too.
void write_text(const fs::path& path, std::string_view text);
/// The regular files below a directory that others may be changing.
void each_file(const std::string& directory,
               const std::function<void(const std::string&, const os::Status&)>& visit);
/// Of its entries and their members' files, which is what `max_size` bounds.
std::uint64_t size_of(const Site& site, Host host);
/// Temporary files and leases.
std::vector<std::string> leftovers(const Site& site, Host host);
/// What killed processes left must go with ordinary use; on NFS, once it is an hour old.
void require_swept(const Site& site, Host host);

std::size_t open_descriptors();
void require_descriptors(std::size_t at_most);

/// The first part. Of the faults other than a plain EIO, each call gets one in `stride`.
void fail_each_call(const Site& site, std::uint64_t seed, std::uint64_t stride);
/// The second part, which goes on until it has reached both numbers.
void run_storm(const Site& site, std::uint64_t seed, std::uint64_t operations, std::uint64_t kills);

}  // namespace hotstart::torture
