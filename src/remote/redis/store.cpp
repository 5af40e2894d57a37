// A parcel is one hash, so that the server evicts and migrates its chunks together:
//
//   first       the first chunk
//   rest        "<id> <count>" if more chunks follow, else empty
//   <id>:<n>    those chunks, from 1 to count
//
// A parcel of several chunks is built under another name, which expires if its writer dies, and is
// then renamed. `id` is new for each upload, so a reader cannot mix the chunks of two.

#include <fmt/core.h>

#include <charconv>
#include <string>
#include <utility>

#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "remote/module/stores.hpp"
#include "remote/redis/client.hpp"
#include "remote/redis/leases.hpp"
#include "remote/redis/names.hpp"
#include "remote/redis/room.hpp"

namespace hotstart::net::redis {
namespace {

/// With the server's own header it just fits a size class of jemalloc; 512 KiB would take 640.
constexpr std::size_t kChunkSize = (512 << 10) - 64;
/// Chunks in flight. The server holds as many in memory for each reader.
constexpr std::uint64_t kChunkWindow = 8;
constexpr std::size_t kLongestRest = 64;
constexpr std::chrono::milliseconds kShortestUploadLife = std::chrono::minutes(1);

// Arguments: the fields `rest` and `first`, and the life in milliseconds, or 0. A script that has
// written anything is let past `maxmemory`, so UNLINK runs only where it frees something.
constexpr std::string_view kWriteFirst = R"(
local fields = redis.pcall('HLEN', KEYS[1])
if fields ~= 0 and fields ~= 2 then redis.call('UNLINK', KEYS[1]) end
redis.call('HSET', KEYS[1], 'rest', ARGV[1], 'first', ARGV[2])
if ARGV[3] == '0' then redis.call('PERSIST', KEYS[1])
else redis.call('PEXPIRE', KEYS[1], ARGV[3]) end)";

// Arguments: the number of fields that the upload must have, and the life.
constexpr std::string_view kCommit = R"(
if redis.call('HLEN', KEYS[1]) ~= tonumber(ARGV[1]) then return 0 end
redis.call('RENAME', KEYS[1], KEYS[2])
if ARGV[2] == '0' then redis.call('PERSIST', KEYS[2])
else redis.call('PEXPIRE', KEYS[2], ARGV[2]) end
return 1)";

std::string in_milliseconds(os::Duration time) {
  return std::to_string(std::chrono::floor<std::chrono::milliseconds>(time).count());
}

/// The chunks that follow the first.
struct Rest {
  std::string id;
  std::uint64_t count = 0;

  /// None if `text` is malformed. The parcel is then too short, which is damage.
  static Rest parse(std::string_view text) {
    const std::size_t space = text.find(' ');
    if (space == std::string_view::npos || text.size() > kLongestRest) return {};
    Rest rest{std::string(text.substr(0, space))};
    std::from_chars(text.data() + space + 1, text.data() + text.size(), rest.count);
    return rest;
  }

  [[nodiscard]] std::string encode() const { return fmt::format("{} {}", id, count); }
  [[nodiscard]] std::string field(std::uint64_t number) const {
    return fmt::format("{}:{}", id, number);
  }
};

/// Calls `send` for each chunk after `done`, and `receive` a window later, until that is false.
template <class Send, class Receive>
void pipeline(std::uint64_t& done, std::uint64_t count, Send send, Receive receive) {
  for (std::uint64_t sent = done; done < count; ++done) {
    while (sent < count && sent - done < kChunkWindow) send(++sent);
    if (!receive()) return;
  }
}

class HashStore final : public remote::Store {
 public:
  HashStore(const settings::Url& url, const remote::StoreOptions& options)
      : client_(std::make_shared<Client>(url, options.timeout)),
        names_(url),
        leases_(client_, names_, options.lease),
        life_(in_milliseconds(os::saturate(url.ttl))),
        refreshes_(url.ttl.count() > 0 && options.file_mode != 0) {}

  bool get(const Digest& key, const Sink& sink) override {
    const Name name = names_.of(key);
    Rest rest;
    try {
      if (!get_first(name, sink, rest)) return false;
    } catch (const ErrorReply& reply) {
      if (reply.code() != "WRONGTYPE") throw;
      return true;  // An empty parcel, which is damage and gets replaced.
    }
    if (rest.count == 0 || get_rest(name, rest, sink)) return true;
    // If it is still the same upload, the parcel is short of a chunk, which is damage.
    if (client_->call(name.slot, {"HGET", name.text, "rest"}).text == rest.encode()) return true;
    throw Fault(Fault::Kind::transient, "an entry was replaced or evicted while it was read");
  }

  bool contains(const Digest& key) override {
    const Name name = names_.of(key);
    return client_->call(name.slot, {"EXISTS", name.text}).integer != 0;
  }

  void put(const Digest& key, std::string_view parcel) override {
    const Name name = names_.of(key);
    if (parcel.size() <= kChunkSize) {
      client_->call(name.slot, {"EVAL", kWriteFirst, "1", name.text, "", parcel, life_});
      return;
    }
    const Room room(*client_, name.slot, parcel.size());
    const Rest rest{os::random_name(), (parcel.size() - 1) / kChunkSize};
    const Name upload = names_.of(key, ":upload:" + rest.id);
    try {
      put_chunks(upload, rest, parcel, room);
      const Reply whole = client_->call(name.slot, {"EVAL", kCommit, "2", upload.text, name.text,
                                                    std::to_string(rest.count + 2), life_});
      if (whole.integer != 0) return;
      throw Fault(Fault::Kind::too_large,
                  fmt::format("the server dropped an entry of {} bytes during its upload; it may "
                              "need a larger maxmemory",
                              parcel.size()));
    } catch (const Fault& fault) {
      if (fault.kind() != Fault::Kind::unreachable) os::attempt([&] { unlink(upload); });
      throw;
    }
  }

  void remove(const Digest& key) override { unlink(names_.of(key)); }

  std::optional<std::vector<Digest>> list() override { return names_.list(*client_); }

  void close_idle_connections() override { client_->close_idle(); }

  const lease::LeaseStore* leases() override { return &leases_; }

 private:
  void unlink(const Name& name) { client_->call(name.slot, {"UNLINK", name.text}); }

  bool get_first(const Name& name, const Sink& sink, Rest& rest) {
    bool found = false;
    client_->run(name.slot, [&](Connection& connection) {
      connection.send({"HMGET", name.text, "rest", "first"});
      if (refreshes_) connection.send({"PEXPIRE", name.text, life_});
      connection.receive_array(2);
      rest = Rest::parse(connection.receive().text);
      found = connection.receive_into(sink) >= 0;
      if (refreshes_) connection.discard();
    });
    return found;
  }

  /// False if a chunk is missing.
  bool get_rest(const Name& name, const Rest& rest, const Sink& sink) {
    std::uint64_t done = 0;
    client_->run(name.slot, [&](Connection& connection) {
      pipeline(
          done, rest.count,
          [&](std::uint64_t number) { connection.send({"HGET", name.text, rest.field(number)}); },
          [&] { return connection.receive_into(sink) > 0; });
    });
    return done == rest.count;
  }

  void put_chunks(const Name& upload, const Rest& rest, std::string_view parcel, const Room& room) {
    const auto chunk = [&](std::uint64_t number) {
      return parcel.substr(number * kChunkSize, kChunkSize);
    };
    const std::string life = in_milliseconds(kShortestUploadLife + client_->timeout());
    client_->call(upload.slot,
                  {"EVAL", kWriteFirst, "1", upload.text, rest.encode(), chunk(0), life});
    std::uint64_t done = 0;
    client_->run(upload.slot, [&](Connection& connection) {
      pipeline(
          done, rest.count,
          [&](std::uint64_t number) {
            connection.send({"HSET", upload.text, rest.field(number), chunk(number)});
            connection.send({"PEXPIRE", upload.text, life});
            room.ask(connection);
          },
          [&] {
            connection.receive();
            connection.receive();
            room.check(connection);
            return true;
          });
    });
  }

  std::shared_ptr<Client> client_;
  Names names_;
  Leases leases_;
  /// In milliseconds, or "0".
  std::string life_;
  bool refreshes_;
};

}  // namespace

}  // namespace hotstart::net::redis

std::unique_ptr<hotstart::remote::Store> hotstart::net::open_redis_store(
    const settings::Url& url, const remote::StoreOptions& options) {
  return std::make_unique<redis::HashStore>(url, options);
}
