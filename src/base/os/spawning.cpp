#include "base/os/spawning.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace hotstart::os {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): exec does not write to them.
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  return pointers;
}

void give_as(const Fd& file, int number) {
  ::dup2(file.get(), number);
  ::fcntl(number, F_SETFD, 0);  // It may have had that number already.
}

}  // namespace

Pipe Pipe::open() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error(errno, "create a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

bool Pipe::drain(std::string& text) const {
  int available = 0;
  if (!read_end || ioctl(read_end.get(), FIONREAD, &available) != 0) return false;
  const std::size_t size = text.size();
  text.resize(size + available);
  const ssize_t count = read(read_end.get(), text.data() + size, available);
  text.resize(size + std::max<ssize_t>(count, 0));
  return available > 0;
}

Line Line::open() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error(errno, "create a socket pair");
  }
  return {Fd(ends[0]), Fd(ends[1])};
}

std::vector<char*> arguments_of(const Launch& launch) {
  std::vector<char*> arguments = pointers_to(launch.words);
  arguments.push_back(nullptr);
  return arguments;
}

std::vector<char*> environment_of(const Launch& launch) {
  std::vector<char*> environment = pointers_to(launch.environment);
  for (char** item = environ; item != nullptr && *item != nullptr; ++item) {
    const std::string_view text = *item;
    const auto replaces = [&](std::string_view change) {
      return text.starts_with(change.substr(0, change.find('=') + 1));
    };
    if (std::ranges::none_of(launch.environment, replaces)) environment.push_back(*item);
  }
  environment.push_back(nullptr);
  return environment;
}

void redirect(const Launch& launch, const Pipe& out, const Pipe& err) noexcept {
  if (!launch.inherit_output) {
    give_as(out.write_end, STDOUT_FILENO);
    give_as(err.write_end, STDERR_FILENO);
  }
  if (launch.inherit_input) return;
  ::close(STDIN_FILENO);
  ::open("/dev/null", O_RDONLY);  // It gets the lowest number that is free.
}

void note_end(const siginfo_t& end, Outcome& outcome) noexcept {
  outcome.signal = end.si_code == CLD_EXITED ? 0 : end.si_status;
  outcome.status = outcome.signal == 0 ? end.si_status : kSignalStatus + outcome.signal;
}

std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  attempt([&] {
    for (const auto& name : list_directory("/proc/self/fd")) numbers.push_back(std::stoi(name));
  });
  return numbers;
}

mode_t file_creation_mask() noexcept {
  const mode_t mask = ::umask(0077);
  ::umask(mask);
  return mask;
}

void reserve_standard_descriptors() noexcept {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(number, F_GETFD) < 0) ::open("/dev/null", O_PATH | O_CLOEXEC);
  }
}

// All that Hotstart opens for itself closes on exec.
void release_inherited_descriptors() noexcept {
  attempt([] {
    const Fd nothing(::open("/dev/null", O_RDWR | O_CLOEXEC));
    for (const int number : open_descriptors()) {
      if (number != STDERR_FILENO && ::fcntl(number, F_GETFD) == 0) ::dup2(nothing.get(), number);
    }
  });
}

}  // namespace hotstart::os
