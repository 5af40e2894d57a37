#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hotstart/key.hpp"

namespace hotstart::transfer {

/// What became of the entries of one transfer. Thread-safe.
class Progress {
 public:
  struct Counts {
    std::uint64_t expected = 0;
    std::uint64_t copied = 0;
    /// Of the copied entries, uncompressed.
    std::uint64_t bytes = 0;
    /// The destination had them already.
    std::uint64_t present = 0;
    /// The source did not have them, or no longer.
    std::uint64_t missing = 0;
    std::uint64_t failed = 0;

    [[nodiscard]] std::uint64_t done() const noexcept {
      return copied + present + missing + failed;
    }
  };
  struct Problem {
    /// Unset if it is not one entry's.
    std::optional<Digest> key;
    std::string reason;
  };
  /// Called after each change, by one thread at a time.
  using Watcher = std::function<void(const Counts&)>;

  static constexpr std::size_t kProblemsKept = 20;

  explicit Progress(Watcher watcher = {}) : watcher_(std::move(watcher)) {}

  void add(const Counts& change);
  void fail(Problem problem, std::uint64_t entries = 1);
  /// Counts all that was copied since `earlier` as failed after all.
  void fail_since(const Counts& earlier, std::string reason);

  /// Adds what `work` returns, or the failure that it throws.
  template <class F>
  void attempt(const Digest& key, const F& work) {
    try {
      add(work());
    } catch (const std::exception& error) {
      fail({key, error.what()});
    }
  }

  [[nodiscard]] Counts counts() const;
  /// The first few.
  [[nodiscard]] std::vector<Problem> problems() const;

 private:
  Watcher watcher_;
  mutable std::mutex mutex_;
  Counts counts_;
  std::vector<Problem> problems_;
};

}  // namespace hotstart::transfer
