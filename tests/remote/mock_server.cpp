#include "remote/mock_server.hpp"

#include <fmt/core.h>

#include <optional>
#include <sstream>
#include <utility>

#include "core/settings/units.hpp"

namespace hotstart::test {
namespace {

/// `pending` holds what has arrived and is not yet part of a request.
std::optional<MockServer::Request> read_request(const os::Fd& socket, std::string& pending) {
  const auto more = [&] {
    const std::string bytes = receive_some(socket);
    pending += bytes;
    return !bytes.empty();
  };
  std::size_t end = 0;
  while ((end = pending.find("\r\n\r\n")) == std::string::npos) {
    if (!more()) return std::nullopt;
  }
  std::istringstream head(pending.substr(0, end));
  pending.erase(0, end + 4);
  MockServer::Request request;
  std::string line;
  std::getline(head >> request.method >> request.target, line);
  while (std::getline(head, line)) {
    const std::size_t colon = line.find(':');
    request.headers[settings::lower_case(line.substr(0, colon))] =
        settings::trim(line.substr(colon + 1));
  }
  if (request.headers.contains("expect")) send_all(socket, "HTTP/1.1 100 Continue\r\n\r\n");
  const std::size_t size = std::stoull('0' + request.header("content-length"));
  while (pending.size() < size) {
    if (!more()) return std::nullopt;
  }
  request.body = pending.substr(0, size);
  pending.erase(0, size);
  return request;
}

}  // namespace

std::string MockServer::Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : std::string();
}

MockServer::MockServer(std::function<Reply(const Request&)> answer)
    : answer_(std::move(answer)), listener_([this](const os::Fd& socket) { serve(socket); }) {}

std::string MockServer::url() const { return fmt::format("http://127.0.0.1:{}", listener_.port()); }

std::vector<MockServer::Request> MockServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void MockServer::serve(const os::Fd& socket) {
  std::string pending;
  while (const auto request = read_request(socket, pending)) {
    std::unique_lock lock(mutex_);
    requests_.push_back(*request);
    const Reply reply = answer_(*request);
    lock.unlock();
    if (reply.status == 0) return;
    if (reply.status < 0) continue;
    std::string text =
        fmt::format("HTTP/1.1 {} Mock\r\nContent-Length: {}\r\n", reply.status, reply.body.size());
    for (const std::string& header : reply.headers) text += header + "\r\n";
    send_all(socket, text + "\r\n" + (request->method == "HEAD" ? "" : reply.body));
  }
}

}  // namespace hotstart::test
