// Whatever a Redis server may answer. The real Connection is linked to the Socket below, which
// reads the fuzzer's input in place of a network.

#include <algorithm>
#include <utility>

#include "parser.hpp"
#include "remote/redis/cluster.hpp"
#include "remote/redis/room.hpp"

namespace hotstart::fuzz {
namespace {

std::string_view unsent;
std::size_t packet_size = 1;

}  // namespace
}  // namespace hotstart::fuzz

// NOLINTBEGIN(readability-convert-member-functions-to-static)
namespace hotstart::net {

Curl::Curl(std::string ca_file) : fork_generation_(0), ca_file_(std::move(ca_file)) {}
Curl::~Curl() = default;
bool Curl::inherited() const noexcept { return false; }

redis::Socket::Socket(Address address, const SocketOptions& options)
    : address_(std::move(address)), timeout_(options.timeout) {}

void redis::Socket::write(std::string_view /*bytes*/) {}

std::size_t redis::Socket::read(char* buffer, std::size_t size) {
  if (fuzz::unsent.empty()) throw Fault(Fault::Kind::transient, "closed");
  return read_within({}, buffer, size);
}

std::size_t redis::Socket::read_within(os::Duration /*limit*/, char* buffer, std::size_t size) {
  const std::size_t count = fuzz::unsent.copy(buffer, std::min(size, fuzz::packet_size));
  fuzz::unsent.remove_prefix(count);
  return count;
}

}  // namespace hotstart::net
// NOLINTEND(readability-convert-member-functions-to-static)

namespace hotstart::fuzz {
namespace {

namespace redis = net::redis;

/// Asks in every way that the client has, and returns the gist of what it was told.
std::string converse(std::string_view answers, std::size_t bytes_at_a_time) {
  unsent = answers;
  packet_size = bytes_at_a_time;
  const redis::Address server{"server", 1};
  redis::Connection connection(server, {});
  redis::SlotMap slots(server);
  std::string heard;
  const auto ask = [&](auto question) {
    try {
      question();
    } catch (const redis::ErrorReply& refusal) {
      heard += refusal.what();
      may_refuse<Fault>([&] { slots.learn(7, redis::redirection(refusal, server)); });
    }
    heard += slots.node_for(7).text();
  };
  may_refuse<Fault>([&] {
    for (bool asking = false;; asking = !asking) {
      connection.begin(asking);
      ask([&] { slots.learn(connection.call({"CLUSTER", "SLOTS"}), server); });
      ask([&] {
        connection.send({"HMGET"});
        connection.receive_array(2);
        heard += connection.receive(100).text;
        std::string value;
        const auto size = connection.receive_into([&](std::string_view part) { value += part; });
        require(size < 0 ? value.empty() : std::cmp_equal(size, value.size()));
        heard += value;
      });
      if (connection.await_message({})) connection.discard();
      slots.forget(redis::Address(slots.node_for(7)));
    }
  });
  return heard;
}

void parse_replies(std::string_view input) {
  require(converse(input, input.size()) == converse(input, 3));
}

void parse_room(std::string_view input) {
  unsent = input;
  packet_size = input.size();
  redis::Client client(settings::parse_urls("redis://127.0.0.1:1").at(0), {});
  may_refuse<Fault>([&] { const redis::Room room(client, 0, 1 << 20); });
}

}  // namespace

std::vector<Parser> redis_parsers() {
  return {
      {"room",
       parse_room,
       {"$50\r\n\nused_memory:999\nmaxmemory:1000\nmaxmemory_policy:x\r\n", "-NOPERM\r\n:40\r\n"}},
      {"redis",
       parse_replies,
       {"*1\r\n*4\r\n:0\r\n:99\r\n*2\r\n$3\r\n::1\r\n:7000\r\n*2\r\n$0\r\n\r\n:7001\r\n"
        "*2\r\n$1\r\n5\r\n$5\r\nbytes\r\n+message\r\n",
        "-MOVED 7 other:7000\r\n*2\r\n$-1\r\n$-1\r\n-OOM script: 1.\r\n+OK\r\n-ASK 7 :2\r\n"}}};
}

}  // namespace hotstart::fuzz
