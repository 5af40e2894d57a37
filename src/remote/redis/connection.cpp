#include "remote/redis/connection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/encoding/text.hpp"

namespace hotstart::net::redis {
namespace {

constexpr std::size_t kInputSize = 256 << 10;
/// From this size on, a word is sent from where it is.
constexpr std::size_t kLargeWord = 32 << 10;
constexpr std::size_t kLongestLine = 4096;
constexpr std::size_t kLongestQuote = 200;
/// Redis's own limit on a value.
constexpr std::int64_t kLargestValue = 512 << 20;
constexpr int kDeepestArray = 8;

std::string_view first_word(std::string_view line) { return line.substr(0, line.find(' ')); }

Fault::Kind kind_of(std::string_view line) {
  constexpr auto kPassing =
      std::to_array<std::string_view>({"LOADING ", "BUSY ", "TRYAGAIN ", "CLUSTERDOWN ",
                                       "MASTERDOWN ", "ERR max number of clients"});
  const bool passes =
      std::ranges::any_of(kPassing, [&](auto start) { return line.starts_with(start); });
  return passes ? Fault::Kind::transient : Fault::Kind::refused;
}

std::string explain(const Address& server, std::string_view line) {
  // What follows there is the script's digest, and here the command's arguments.
  line = line.substr(0, std::min(line.find(" script: "), line.find(", with args")));
  std::string quote(line.substr(0, kLongestQuote));
  std::ranges::replace_if(quote, [](char c) { return c < ' ' || c > '~'; }, '?');
  if (quote.ends_with('.')) quote.pop_back();
  const std::string_view code = first_word(line);
  std::string_view advice;
  if (code == "OOM") advice = "; give it more memory, or a maxmemory-policy such as allkeys-lru";
  if (code == "NOAUTH") advice = "; put the password in the URL, as in redis://:password@host";
  if (code == "READONLY") advice = "; name the primary, or add ?readonly to the URL";
  return fmt::format("{} answered \"{}\"{}", server.text(), quote, advice);
}

}  // namespace

ErrorReply::ErrorReply(const Address& server, std::string_view line)
    : Fault(kind_of(line), explain(server, line)),
      code_(first_word(line)),
      detail_(line.substr(std::min(code_.size() + 1, line.size()))) {}

Connection::Connection(Address address, const SocketOptions& options)
    : socket_(std::move(address), options), input_(os::Buffer::allocate(kInputSize)) {}

void Connection::begin(bool asking) noexcept {
  asking_ = asking;
  answered_ = false;
}

void Connection::send(Command command) {
  ++owed_;
  if (asking_) queue({"ASKING"});
  queue(command);
}

void Connection::queue(Command command) {
  queued_ += fmt::format("*{}\r\n", command.size());
  for (const std::string_view word : command) {
    queued_ += fmt::format("${}\r\n", word.size());
    if (word.size() < kLargeWord) {
      queued_ += word;
    } else {
      flush();
      socket_.write(word);
    }
    queued_ += "\r\n";
  }
}

void Connection::flush() {
  socket_.write(queued_);
  queued_.clear();
}

void Connection::fill() {
  if (!unread_.empty()) return;
  unread_ = {input_.data(), socket_.read(input_.data(), kInputSize)};
  answered_ = true;
}

void Connection::nonsense(std::string_view what) const {
  throw Fault(Fault::Kind::refused,
              fmt::format("{} does not answer as Redis does: {}", address().text(), what));
}

Connection::Line Connection::read_line() {
  std::string line;
  while (!line.ends_with('\n')) {
    fill();
    const std::size_t size = std::min(unread_.find('\n'), unread_.size() - 1) + 1;
    if (line.size() + size > kLongestLine) nonsense("a line is too long");
    line += unread_.substr(0, size);
    unread_.remove_prefix(size);
  }
  if (!line.ends_with("\r\n")) nonsense("a line lacks its end");
  return {line[0], line.size() > 2 ? line.substr(1, line.size() - 3) : ""};
}

Connection::Line Connection::read_first_line() {
  if (items_owed_ > 0) {
    --items_owed_;
    return read_line();
  }
  flush();
  if (asking_) read_line();
  Line line = read_line();
  if (line.type != '-') return line;
  --owed_;
  throw ErrorReply(address(), line.text);
}

std::int64_t Connection::number_in(const Line& line) const {
  const auto number = parse_number<std::int64_t>(line.text);
  if (!number) nonsense("a number is malformed");
  return *number;
}

void Connection::read_bulk(std::uint64_t size, const remote::Store::Sink& sink) {
  while (size > 0) {
    fill();
    const std::string_view part = unread_.substr(0, size);
    unread_.remove_prefix(part.size());
    size -= part.size();
    sink(part);
  }
  if (read_line().type != '\r') nonsense("a value is longer than it says");
}

// NOLINTNEXTLINE(misc-no-recursion): its depth is bounded.
Reply Connection::read_value(Line line, std::size_t& memory, int depth) {
  const auto spend = [&](std::uint64_t bytes) {
    if (bytes > memory) nonsense("a reply is too large");
    memory -= bytes;
  };
  spend(sizeof(Reply) + line.text.size());
  if (line.type == '+') return {.type = Reply::Type::text, .text = std::move(line.text)};
  if (line.type == ':') return {.type = Reply::Type::integer, .integer = number_in(line)};
  if (line.type != '$' && line.type != '*') nonsense("a reply has no known type");
  const std::int64_t size = number_in(line);
  if (size < 0) return {};
  Reply reply{.type = line.type == '$' ? Reply::Type::text : Reply::Type::array};
  if (line.type == '$') {
    spend(size);
    read_bulk(size, [&](std::string_view part) { reply.text += part; });
    return reply;
  }
  if (depth == kDeepestArray) nonsense("a reply is nested too deeply");
  if (std::cmp_greater(size, memory / sizeof(Reply))) nonsense("a reply is too large");
  for (std::int64_t item = 0; item < size; ++item) {
    reply.items.push_back(read_value(read_line(), memory, depth + 1));
  }
  return reply;
}

Reply Connection::receive(std::size_t memory) {
  Reply reply = read_value(read_first_line(), memory, 0);
  --owed_;
  return reply;
}

Reply Connection::call(Command command) {
  send(command);
  return receive();
}

void Connection::discard() {
  try {
    receive();
  } catch (const ErrorReply&) {
    return;
  }
}

void Connection::receive_array(std::size_t size) {
  const Line line = read_first_line();
  if (line.type != '*' || std::cmp_not_equal(number_in(line), size)) {
    nonsense("a reply has the wrong number of values");
  }
  items_owed_ = size;
  owed_ += size - 1;
}

std::int64_t Connection::receive_into(const remote::Store::Sink& sink) {
  const Line line = read_first_line();
  if (line.type != '$') nonsense("a reply is not a value");
  const std::int64_t size = std::max<std::int64_t>(number_in(line), -1);
  if (size > kLargestValue) nonsense("a reply is too large");
  if (size >= 0) read_bulk(size, sink);
  --owed_;
  return size;
}

bool Connection::await_message(os::Duration limit) {
  if (unread_.empty()) {
    unread_ = {input_.data(), socket_.read_within(limit, input_.data(), kInputSize)};
  }
  if (unread_.empty()) return false;
  ++owed_;
  return true;
}

}  // namespace hotstart::net::redis
