#pragma once

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "core/entry/blob.hpp"
#include "core/lease/needs.hpp"
#include "hotstart/detail/flight.hpp"

namespace hotstart::detail {

struct SharedFlight : Flight {
  explicit SharedFlight(const Key& compiled);

  const Digest key;
  const std::thread::id leader = std::this_thread::get_id();
  const std::shared_ptr<lease::Needs> needs = std::make_shared<lease::Needs>();
  /// Written before the flight finishes. Waiters take it even if no tier could keep it.
  entry::BlobPtr result;
};

/// A thread's place in this process's one table of compiles: either it leads the flight of that
/// name, until it is destroyed, or it has found another's to wait for.
///
/// The table is not per Cache, because two of them on one directory would otherwise meet only at
/// the lease, where a compile that needs its own result is a long wait instead of an error.
class ThreadTurn {
 public:
  ThreadTurn(std::string name, const Key& key);
  ThreadTurn(const ThreadTurn&) = delete;
  ThreadTurn& operator=(const ThreadTurn&) = delete;
  ~ThreadTurn();

  /// The compiles that the calling thread is inside.
  static std::vector<std::shared_ptr<SharedFlight>> led_by_this_thread();

  [[nodiscard]] bool leads() const noexcept { return leads_; }
  [[nodiscard]] SharedFlight& flight() const noexcept { return *flight_; }

 private:
  std::string name_;
  std::shared_ptr<SharedFlight> flight_;
  bool leads_ = false;
};

}  // namespace hotstart::detail
