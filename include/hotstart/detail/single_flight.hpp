#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "hotstart/detail/flight.hpp"
#include "hotstart/detail/mutex.hpp"

namespace hotstart::detail {

/// Names a key in a CycleError.
template <class K>
std::string label_of(const K& key, std::uint64_t hash) {
  constexpr std::size_t kLongest = 80;
  if constexpr (std::is_class_v<K> && std::is_convertible_v<const K&, std::string_view>) {
    return std::string(std::string_view(key).substr(0, kLongest));
  } else if constexpr (std::is_integral_v<K>) {
    return std::to_string(key);
  } else {
    return "#" + std::to_string(static_cast<std::uint32_t>(hash ^ (hash >> 32U)));
  }
}

/// The compiles in progress for one cache, and that cache's lock. `Result` is a copyable handle
/// that is false when empty.
template <class K, class Eq, class Result>
class SingleFlight {
 public:
  [[nodiscard]] std::unique_lock<Mutex> lock() const { return std::unique_lock(mutex_); }

  /// Returns the result for `key`, compiled by this call or by another.
  ///
  /// - `look()`, under the lock, returns what is stored, if anything.
  /// - `count(result)`, under the lock, is told of a hit, or with an empty result of a miss.
  /// - `compile()` runs without the lock.
  /// - `store(result)`, under the lock, is skipped if the compile was abandoned meanwhile.
  template <class Look, class Count, class Compile, class Store>
  Result run(const K& key, std::uint64_t hash, const Look& look, const Count& count,
             const Compile& compile, const Store& store) {
    // Declared ahead of any lock, since either may be the last owner of a value.
    std::shared_ptr<Pending> pending;
    Result result;
    for (;;) {
      auto guard = lock();
      result = look();
      if (!result && pending) result = pending->result;
      if (result) {
        count(result);
        return result;
      }
      pending = find(key, hash);
      if (!pending) {
        pending = pending_.emplace_back(std::make_shared<Pending>(key, hash));
        count(result);
        break;
      }
      guard.unlock();
      pending->flight.wait();
    }

    const Landing landing(*this, pending);
    result = compile();
    const auto guard = lock();
    if (std::erase(pending_, pending) != 0) {
      pending->result = result;
      store(result);
    }
    return result;
  }

  /// Frees `key`: its compile will not store, and its waiters look again. Needs the lock.
  void abandon(const K& key, std::uint64_t hash) {
    for (std::size_t index = pending_.size(); index-- > 0;) {
      Pending& pending = *pending_[index];
      if (pending.hash != hash || !(pending.flight.over() || Eq{}(*pending.key, key))) continue;
      pending.flight.finish();
      pending_.erase(pending_.begin() + static_cast<std::ptrdiff_t>(index));
    }
  }

  /// Needs the lock.
  void abandon_all() noexcept {
    for (const auto& pending : pending_) pending->flight.finish();
    pending_.clear();
  }

 private:
  struct Pending {
    Pending(const K& wanted, std::uint64_t wanted_hash)
        : flight(label_of(wanted, wanted_hash)), key(&wanted), hash(wanted_hash) {}

    Flight flight;
    /// The compiling thread's own, so not to be read once the flight is over.
    const K* key;
    std::uint64_t hash;
    /// For the waiters, since the cache may not keep it until they wake.
    Result result;
  };

  /// Ends a flight, however its compile ended.
  class Landing {
   public:
    Landing(SingleFlight& owner, const std::shared_ptr<Pending>& pending)
        : owner_(&owner), pending_(&pending) {}
    Landing(const Landing&) = delete;
    Landing& operator=(const Landing&) = delete;
    ~Landing() {
      if (!(*pending_)->result) {
        const std::lock_guard guard(owner_->mutex_);
        std::erase(owner_->pending_, *pending_);
      }
      (*pending_)->flight.finish();
    }

   private:
    SingleFlight* owner_;
    const std::shared_ptr<Pending>* pending_;
  };

  [[nodiscard]] std::shared_ptr<Pending> find(const K& key, std::uint64_t hash) const {
    for (const auto& pending : pending_) {
      if (pending->hash == hash && !pending->flight.over() && Eq{}(*pending->key, key)) {
        return pending;
      }
    }
    return nullptr;
  }

  mutable Mutex mutex_;
  /// No longer than threads times nesting, so a scan beats a map.
  std::vector<std::shared_ptr<Pending>> pending_;
};

}  // namespace hotstart::detail
