#include "transfer/progress.hpp"

namespace hotstart::transfer {

void Progress::add(const Counts& change) {
  const std::lock_guard lock(mutex_);
  counts_.expected += change.expected;
  counts_.copied += change.copied;
  counts_.bytes += change.bytes;
  counts_.present += change.present;
  counts_.missing += change.missing;
  counts_.failed += change.failed;
  if (watcher_) watcher_(counts_);
}

void Progress::fail(Problem problem, std::uint64_t entries) {
  add({.failed = entries});
  const std::lock_guard lock(mutex_);
  if (problems_.size() < kProblemsKept) problems_.push_back(std::move(problem));
}

void Progress::fail_since(const Counts& earlier, std::string reason) {
  std::unique_lock lock(mutex_);
  const std::uint64_t lost = std::exchange(counts_.copied, earlier.copied) - earlier.copied;
  counts_.bytes = earlier.bytes;
  lock.unlock();
  fail({std::nullopt, std::move(reason)}, lost);
}

Progress::Counts Progress::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

std::vector<Progress::Problem> Progress::problems() const {
  const std::lock_guard lock(mutex_);
  return problems_;
}

}  // namespace hotstart::transfer
