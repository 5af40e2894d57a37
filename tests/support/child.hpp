#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>

namespace hotstart::test {

/// A forked process that runs `body`. It is killed if the test leaves without joining it.
class Child {
 public:
  explicit Child(const std::function<void()>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Waits for its end. True if it returned from `body` with every expectation met.
  [[nodiscard]] bool join();
  void kill();
  /// Returns once the process has stopped.
  void suspend() const;
  void resume() const;
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
};

/// A counter that the children forked after its construction share with the test.
class SharedCounter {
 public:
  SharedCounter();
  SharedCounter(const SharedCounter&) = delete;
  SharedCounter& operator=(const SharedCounter&) = delete;
  ~SharedCounter();

  /// Returns the new value.
  int add() { return ++*value_; }
  [[nodiscard]] int value() const { return *value_; }
  /// Blocks until the value is at least `count`. Throws after two minutes.
  void await(int count = 1) const;
  /// A barrier for `count` arrivals.
  void arrive_and_await(int count) {
    add();
    await(count);
  }

 private:
  std::atomic<int>* value_;
};

/// Blocks until `condition` holds. Throws after two minutes.
void await(const std::function<bool()>& condition);

}  // namespace hotstart::test
