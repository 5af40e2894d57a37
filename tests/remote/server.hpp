#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/os/file.hpp"
#include "remote/store.hpp"
#include "support/variable.hpp"

namespace hotstart::test {

/// A real server of one of the kinds in servers.py, while it lives.
class Server {
 public:
  /// One for all the tests of this program, started when it is first asked for.
  static const Server& shared(const std::string& kind);

  explicit Server(const std::string& kind);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// For the setting `remote`.
  [[nodiscard]] const std::string& url() const { return url_; }
  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  /// Sets the variables that `url` needs, for as long as the result lives.
  [[nodiscard]] std::list<Variable> environment() const;

  /// Kills the process that `url` names.
  void stop() const { order("stop"); }
  /// Returns once it takes connections again, on the same port and in the same directory.
  void start() const { order("start"); }

 private:
  void order(const std::string& word) const;

  pid_t pid_ = -1;
  os::Fd channel_;
  std::string url_;
  std::uint16_t port_ = 0;
  std::filesystem::path directory_;
  std::vector<std::pair<std::string, std::string>> variables_;
};

/// Long enough that no test meets them by accident on a busy machine.
remote::StoreOptions patient_options();

/// The bare store, which neither retries nor verifies.
std::unique_ptr<remote::Store> open_store(const std::string& url,
                                          const remote::StoreOptions& options = patient_options());

Digest fresh_key();
/// Incompressible, and the same for the same arguments.
std::string noise(std::size_t size, std::uint64_t seed = 1);
std::optional<std::string> fetch(remote::Store& store, const Digest& key);

/// The Fault that `action` must throw.
Fault fault_of(const std::function<void()>& action);

}  // namespace hotstart::test
