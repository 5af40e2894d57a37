#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/buffer.hpp"
#include "remote/redis/socket.hpp"
#include "remote/store.hpp"

namespace hotstart::net::redis {

struct Reply {
  enum class Type : std::uint8_t { nil, integer, text, array };

  Type type = Type::nil;
  std::int64_t integer = 0;
  std::string text{};
  std::vector<Reply> items{};
};

/// The server's refusal of one command, after which the connection is still in step.
class ErrorReply : public Fault {
 public:
  ErrorReply(const Address& server, std::string_view line);

  /// The first word, such as `MOVED`.
  [[nodiscard]] std::string_view code() const noexcept { return code_; }
  [[nodiscard]] std::string_view detail() const noexcept { return detail_; }

 private:
  std::string code_;
  std::string detail_;
};

/// Speaks RESP2. Commands are queued, and go out together when a reply is wanted. The parser is our
/// own since hiredis's holds each value in memory, at whatever size the server claims.
///
/// Its functions throw ErrorReply, or another Fault, after which it is of no more use.
class Connection {
 public:
  using Command = std::initializer_list<std::string_view>;

  Connection(Address address, const SocketOptions& options);

  [[nodiscard]] const Address& address() const noexcept { return socket_.address(); }
  [[nodiscard]] bool inherited() const noexcept { return socket_.inherited(); }

  /// Starts a new use. With `asking`, each command is let into a slot that is being migrated.
  void begin(bool asking) noexcept;
  /// Whether the server has said anything during this use.
  [[nodiscard]] bool answered() const noexcept { return answered_; }
  /// Whether every command's reply was read.
  [[nodiscard]] bool idle() const noexcept { return owed_ == 0 && unread_.empty(); }

  void send(Command command);
  /// Refuses a reply that would take more than `memory` bytes.
  Reply receive(std::size_t memory = 1 << 20);
  Reply call(Command command);
  /// `receive` for a command whose refusal does not matter.
  void discard();

  /// Reads the start of an array of `size` values, each of which must then be received.
  void receive_array(std::size_t size);
  /// Streams a value to `sink`, and returns its size; or -1 if it is nil.
  std::int64_t receive_into(const remote::Store::Sink& sink);

  /// For a subscriber: waits for at most `limit`, and returns whether there is more to `receive`.
  bool await_message(os::Duration limit);

 private:
  struct Line {
    char type;
    std::string text;
  };

  void queue(Command command);
  void flush();
  void fill();
  Line read_line();
  Line read_first_line();
  void read_bulk(std::uint64_t size, const remote::Store::Sink& sink);
  Reply read_value(Line line, std::size_t& memory, int depth);
  [[nodiscard]] std::int64_t number_in(const Line& line) const;
  [[noreturn]] void nonsense(std::string_view what) const;

  Socket socket_;
  std::string queued_;
  os::Buffer input_;
  std::string_view unread_;
  std::size_t owed_ = 0;
  std::size_t items_owed_ = 0;
  bool asking_ = false;
  bool answered_ = false;
};

}  // namespace hotstart::net::redis
