#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "remote/listener.hpp"

namespace hotstart::test {

/// An HTTP server in this process, for the answers that no real one can be made to give.
class MockServer {
 public:
  struct Request {
    std::string method;
    /// The path and the query.
    std::string target;
    /// By name in lower case.
    std::map<std::string, std::string> headers;
    std::string body;

    /// Empty if there is none.
    [[nodiscard]] std::string header(const std::string& name) const;
  };

  struct Reply {
    /// 0 closes the connection instead, and -1 leaves it open and silent.
    int status = 200;
    std::string body{};
    /// Each is "Name: value".
    std::vector<std::string> headers{};
  };

  /// `answer` runs for one request at a time.
  explicit MockServer(std::function<Reply(const Request&)> answer);

  /// `http://127.0.0.1:port`
  [[nodiscard]] std::string url() const;
  [[nodiscard]] std::vector<Request> requests() const;

 private:
  void serve(const os::Fd& socket);

  std::function<Reply(const Request&)> answer_;
  mutable std::mutex mutex_;
  std::vector<Request> requests_;
  Listener listener_;
};

}  // namespace hotstart::test
