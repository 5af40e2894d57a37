#include "base/os/file_clock.hpp"

#include <map>
#include <mutex>
#include <vector>

#include "base/os/identity.hpp"
#include "base/os/mount.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::os {
namespace {

/// A clock drifts by less than a millisecond in this time.
constexpr Duration kLagLifetime = std::chrono::seconds(10);
/// Always the same, so that at most one stays where files cannot be removed.
constexpr const char* kClockFileName = ".hotstart-clock";

struct MeasuredLag {
  Duration lag;
  /// By the wall clock, so that setting it ends the measure's life.
  Duration time;
};

constinit detail::Mutex lags_mutex;

std::map<std::uint64_t, MeasuredLag>& lags_by_device() {
  static auto* const lags = new std::map<std::uint64_t, MeasuredLag>;
  return *lags;
}

/// First those in which a passing file is least likely to be noticed.
std::vector<std::filesystem::path> places_to_read_clock(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> places{temporary_directory()};
  if (const auto home = home_directory()) places.push_back(*home / ".cache");
  std::error_code gone;
  std::filesystem::path reached;
  for (const auto& part : std::filesystem::canonical(path, gone)) places.push_back(reached /= part);
  return places;
}

std::optional<MeasuredLag> measure_lag(const std::filesystem::path& place, std::uint64_t device) {
  const auto found = os::status(place);
  if (!found || !found->is_directory() || found->device != device || !is_writable(place)) return {};
  const std::filesystem::path name = place / kClockFileName;
  std::optional<MeasuredLag> measured;
  // The name may be taken: by what a killed process left, or by another that reads the clock.
  for (int round = 0; round < 8 && !measured; ++round) {
    if (const Fd file = create_exclusive(name, 0600)) {
      const Duration now = wall_now();
      attempt([&] { measured = {now - file.status().changed, now}; });
    }
    attempt([&] { unlink(name); });
  }
  return measured;
}

}  // namespace

std::optional<Duration> clock_lag(const std::filesystem::path& path, const Status& file) {
  if (!mount_of(path).network) return Duration::zero();
  std::unique_lock lock(lags_mutex);
  const auto known = lags_by_device().find(file.device);
  if (known != lags_by_device().end() && abs(wall_now() - known->second.time) < kLagLifetime) {
    return known->second.lag;
  }
  lock.unlock();
  for (const auto& place : places_to_read_clock(path)) {
    std::optional<MeasuredLag> measured;
    attempt([&] { measured = measure_lag(place, file.device); });
    if (!measured) continue;
    lock.lock();
    lags_by_device()[file.device] = *measured;
    return measured->lag;
  }
  return std::nullopt;
}

}  // namespace hotstart::os
