#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>

#include "base/encoding/wire.hpp"
#include "core/cache/fixture.hpp"
#include "hotstart/detail/mutex.hpp"
#include "hotstart/tier.hpp"

namespace hotstart::test {

/// Bytes that do not compress.
inline std::string noise(std::size_t size) {
  std::mt19937_64 random(size);
  std::string bytes;
  while (bytes.size() < size) bytes += wire::bytes_of(random());
  bytes.resize(size);
  return bytes;
}

/// A program's own tier, as docs/reference/remotes.md shows one.
class MapTier final : public Tier {
 public:
  [[nodiscard]] std::string name() const override { return "the map"; }
  [[nodiscard]] bool readonly() const override { return is_readonly; }

  bool get(const Digest& key, const Sink& sink) override {
    gets.add();
    if (before_get) before_get();
    const std::string bytes = at(key);
    for (std::size_t done = 0; done < bytes.size(); done += 100'003) {
      if (before_piece) before_piece();
      sink(std::as_bytes(std::span(std::string_view(bytes).substr(done, 100'003))));
    }
    return !bytes.empty();
  }
  void put(const Digest& key, std::span<const std::byte> bytes) override {
    puts.add();
    if (before_put) before_put();
    set(key, std::string(wire::as_text(bytes)));
  }
  void remove(const Digest& key) override { set(key, ""); }

  std::string at(const Digest& key) {
    const std::lock_guard lock(mutex_);
    return stored_[key];
  }
  void set(const Digest& key, std::string bytes) {
    const std::lock_guard lock(mutex_);
    stored_[key] = std::move(bytes);
  }

  bool is_readonly = false;
  std::function<void()> before_get;
  std::function<void()> before_piece;
  std::function<void()> before_put;
  SharedCounter gets;
  SharedCounter puts;

 private:
  detail::Mutex mutex_;
  std::map<Digest, std::string> stored_;
};

class ChainTest : public CacheTest {
 protected:
  /// A cache with an empty disk tier, on `tier` unless the settings name remotes.
  [[nodiscard]] Cache new_host(Settings settings = {}) {
    settings.dir = dir = temp / ("host" + std::to_string(hosts_.add()));
    if (!settings.remote && settings.tiers.empty()) settings.tiers = {tier};
    return Cache(settings);
  }

  /// What a new host gets for `key`. Its uploads have ended by the return.
  std::string build(const Settings& settings = {}, const std::string& output = "code") {
    return std::string(new_host(settings).get_or_compile(key, compiler(output)).text("out"));
  }

  std::shared_ptr<MapTier> tier = std::make_shared<MapTier>();
  fs::path share = temp / "share";
  std::string share_url = "file://" + share.native();

 private:
  SharedCounter hosts_;
};

}  // namespace hotstart::test
