#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <random>
#include <string>
#include <string_view>

#include "hotstart/cache.hpp"
#include "os/clock.hpp"

namespace hotstart::torture {

/// A local disk, one disguised as NFS, and one that suffers power cuts.
enum class Host : std::uint8_t { local, network, unsteady };
constexpr std::array kHosts{Host::local, Host::network, Host::unsteady};

constexpr std::uint64_t kBudget = 48 << 20;
constexpr std::size_t kThreads = 2;
constexpr std::size_t kWorkers = 9;

/// What the supervisor and its workers share, in memory that survives their deaths.
struct Board {
  std::atomic<bool> stop{false};
  std::atomic<std::uint64_t> operations{0};
  std::atomic<std::uint64_t> hits{0};
  std::atomic<std::uint64_t> compiles{0};
  std::atomic<std::uint64_t> forks{0};
  std::atomic<std::uint64_t> injected{0};
  /// When each thread began its present operation.
  std::array<std::atomic<os::Duration>, kWorkers * kThreads> began{};
};

struct Campaign {
  std::filesystem::path root;
  std::string remote;
  Board* board = nullptr;

  [[nodiscard]] std::filesystem::path dir(Host host) const {
    return root / std::to_string(static_cast<int>(host));
  }
  [[nodiscard]] Settings settings(Host host) const;
};

/// Throws what fails the campaign.
void require(bool condition, std::string_view what);

inline std::uint64_t below(std::mt19937_64& random, std::uint64_t limit) {
  return random() % limit;
}

/// Disguises the file system of Host::network, and lets `work` fail system calls.
void take_over_seam(const Campaign& campaign);

/// The life of one worker process, until the board says stop. Returns its exit status.
int work(const Campaign& campaign, Host host, std::size_t slot, std::uint64_t seed);

}  // namespace hotstart::torture
