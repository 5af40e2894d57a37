#include "support/child.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

namespace hotstart::test {
namespace {

pid_t flush_and_fork() {
  (void)std::fflush(nullptr);
  return fork();
}

std::atomic<int>* map_counter() {
  void* const memory = mmap(nullptr, sizeof(std::atomic<int>), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  return new (memory) std::atomic<int>(0);
}

}  // namespace

Child::Child(const std::function<void()>& body) : pid_(flush_and_fork()) {
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ > 0) return;
  try {
    body();
  } catch (const std::exception& error) {
    ADD_FAILURE() << "the child threw: " << error.what();
  }
  (void)std::fflush(nullptr);
  _exit(::testing::Test::HasFailure() ? 1 : 0);
}

Child::~Child() { kill(); }

bool Child::join() {
  int status = 0;
  return pid_ > 0 && waitpid(std::exchange(pid_, -1), &status, 0) > 0 && status == 0;
}

void Child::kill() {
  if (pid_ <= 0) return;
  ::kill(pid_, SIGKILL);
  (void)join();
}

void Child::suspend() const {
  ::kill(pid_, SIGSTOP);
  waitpid(pid_, nullptr, WUNTRACED);
}

void Child::resume() const { ::kill(pid_, SIGCONT); }

SharedCounter::SharedCounter() : value_(map_counter()) {}

SharedCounter::~SharedCounter() { munmap(value_, sizeof(*value_)); }

void SharedCounter::await(int count) const {
  test::await([&] { return *value_ >= count; });
}

void await(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("waited in vain");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace hotstart::test
