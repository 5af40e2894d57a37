#include "remote/redis/room.hpp"

#include <fmt/core.h>

#include <charconv>
#include <optional>

namespace hotstart::net::redis {
namespace {

/// Of fewer, a quarter may go because leases end.
constexpr std::int64_t kFewestWatchedKeys = 32;

/// Nothing if this user may not ask.
std::optional<Reply> ask_if_allowed(Client& client, Slot slot, Connection::Command command) {
  try {
    return client.call(slot, command);
  } catch (const ErrorReply& reply) {
    if (reply.kind() == Fault::Kind::transient) throw;
    return std::nullopt;
  }
}

/// From the text of INFO.
std::optional<std::uint64_t> figure(std::string_view info, std::string_view name) {
  const std::string start = fmt::format("\n{}:", name);
  const std::size_t at = info.find(start);
  if (at == std::string_view::npos) return std::nullopt;
  std::uint64_t number = 0;
  std::from_chars(info.data() + at + start.size(), info.data() + info.size(), number);
  return number;
}

}  // namespace

Room::Room(Client& client, Slot slot, std::uint64_t size) : size_(size) {
  const std::string info = ask_if_allowed(client, slot, {"INFO", "memory"}).value_or(Reply{}).text;
  const auto limit = figure(info, "maxmemory");
  if (!limit) {
    const std::int64_t keys = ask_if_allowed(client, slot, {"DBSIZE"}).value_or(Reply{}).integer;
    if (keys >= kFewestWatchedKeys) keys_ = keys;
    return;
  }
  const bool evicts = *limit > 0 && info.find("policy:noeviction") == std::string::npos;
  const bool fits = figure(info, "used_memory").value_or(0) + size < *limit;
  if (!evicts || fits || size <= *limit / 2) return;
  throw Fault(Fault::Kind::too_large,
              fmt::format("an entry of {} bytes is not sent, since it would evict most "
                          "others from a maxmemory of {}",
                          size, *limit));
}

void Room::ask(Connection& connection) const {
  if (keys_ > 0) connection.send({"DBSIZE"});
}

void Room::check(Connection& connection) const {
  if (keys_ == 0 || connection.receive().integer >= keys_ - (keys_ / 4)) return;
  throw Fault(Fault::Kind::too_large,
              fmt::format("an entry of {} bytes is not sent, since it was evicting most "
                          "others; allow INFO to have that seen in advance",
                          size_));
}

}  // namespace hotstart::net::redis
