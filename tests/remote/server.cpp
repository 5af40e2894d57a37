#include "remote/server.hpp"

#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <map>
#include <random>
#include <stdexcept>

#include "base/encoding/sha256.hpp"
#include "base/os/identity.hpp"
#include "core/settings/units.hpp"
#include "remote/directory/directory_store.hpp"
#include "remote/listener.hpp"
#include "remote/net_module.hpp"

namespace hotstart::test {
namespace {

std::map<std::string, Server>& shared_servers() {
  static std::map<std::string, Server> servers;
  return servers;
}

/// None of the developer's proxies applies.
class LoopbackOnly final : public ::testing::Environment {
 public:
  LoopbackOnly() {
    const std::string cache =
        os::environment("XDG_CACHE_HOME").value_or(os::home_directory().value_or("/") / ".cache");
    setenv("TEST_SERVERS_ENV", (cache + "/hotstart-dev/servers").c_str(), 0);
  }

  void SetUp() override {
    for (const std::string& name : os::environment_names("")) {
      if (settings::lower_case(name).ends_with("_proxy")) unsetenv(name.c_str());
    }
  }

  void TearDown() override { shared_servers().clear(); }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): before main moves the home directory.
[[maybe_unused]] const auto* const loopback_only =
    ::testing::AddGlobalTestEnvironment(new LoopbackOnly);

std::string read_line(const os::Fd& fd) {
  std::string line;
  for (char c = 0; ::read(fd.get(), &c, 1) == 1; line += c) {
    if (c == '\n') return line;
  }
  throw std::runtime_error("the server did not start");
}

}  // namespace

const Server& Server::shared(const std::string& kind) {
  return shared_servers().try_emplace(kind, kind).first->second;
}

Server::Server(const std::string& kind) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw os::Error(errno, "make a pair of sockets");
  }
  channel_ = os::Fd(ends[0]);
  {
    const os::Fd theirs(ends[1]);
    std::array<std::string, 4> words{HOTSTART_TEST_PYTHON, "-B", HOTSTART_TEST_SERVERS, kind};
    const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(),
                                         words[3].data(), nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDOUT_FILENO);
    const int error =
        posix_spawnp(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw os::Error(error, "run", words[0]);
  }
  url_ = read_line(channel_);
  port_ = static_cast<std::uint16_t>(std::stoi(read_line(channel_)));
  directory_ = read_line(channel_);
  for (std::string line; !(line = read_line(channel_)).empty();) {
    variables_.emplace_back(line.substr(0, line.find('=')), line.substr(line.find('=') + 1));
  }
}

Server::~Server() {
  ::shutdown(channel_.get(), SHUT_WR);
  ::waitpid(pid_, nullptr, 0);
}

void Server::order(const std::string& word) const {
  send_all(channel_, word + '\n');
  read_line(channel_);
}

std::list<Variable> Server::environment() const {
  std::list<Variable> variables;
  for (const auto& [name, value] : variables_) variables.emplace_back(name, value);
  return variables;
}

remote::StoreOptions patient_options() {
  return {.timeout = std::chrono::seconds(60),
          .lease = std::chrono::seconds(60),
          .file_mode = 0600,
          .warn = [](std::string_view) {}};
}

std::unique_ptr<remote::Store> open_store(const std::string& url,
                                          const remote::StoreOptions& options) {
  const settings::Url parsed = settings::parse_urls(url).at(0);
  if (parsed.kind != settings::Url::Kind::directory) {
    return remote::NetModule::get().open(parsed, options);
  }
  return std::make_unique<remote::DirectoryStore>(parsed, options);
}

Digest fresh_key() { return Sha256::of(os::random_name()); }

std::string noise(std::size_t size, std::uint64_t seed) {
  std::string bytes(size + sizeof seed, '\0');
  std::mt19937_64 random(seed);
  for (std::size_t i = 0; i < size; i += sizeof seed) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[i], &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

std::optional<std::string> fetch(remote::Store& store, const Digest& key) {
  std::string parcel;
  if (!store.get(key, [&](std::string_view bytes) { parcel += bytes; })) return std::nullopt;
  return parcel;
}

Fault fault_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Fault& fault) {
    return fault;
  }
  throw std::logic_error("no Fault was thrown");
}

}  // namespace hotstart::test
