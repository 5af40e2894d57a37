#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

namespace hotstart::test {

/// A key that reports each comparison. That is how a test learns that a thread has found a compile
/// in progress, and how it stops a thread under a cache's lock. All of them have the same hash.
struct Probe {
  int id = 0;
  std::function<void()> on_compare{};

  /// A cache compares what it has, on the left, with what it is asked for.
  bool operator==(const Probe& wanted) const {
    if (wanted.on_compare) wanted.on_compare();
    return id == wanted.id;
  }
};

/// A move-only value that runs a function at its end.
class Mortal {
 public:
  explicit Mortal(int number, std::function<void()> at_end = {})
      : number_(std::make_unique<int>(number)), at_end_(std::move(at_end)) {}
  Mortal(int number, std::atomic<int>& deaths) : Mortal(number, [&deaths] { ++deaths; }) {}
  Mortal(Mortal&&) = default;
  ~Mortal() {
    if (number_ && at_end_) at_end_();
  }

  [[nodiscard]] int number() const { return *number_; }

 private:
  std::unique_ptr<int> number_;
  std::function<void()> at_end_;
};

}  // namespace hotstart::test

template <>
struct std::hash<hotstart::test::Probe> {
  std::size_t operator()(const hotstart::test::Probe& /*key*/) const noexcept { return 7; }
};
