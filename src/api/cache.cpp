#include "hotstart/cache.hpp"

#include "api/wired_cache.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/identity.hpp"
#include "core/cache/background.hpp"

namespace hotstart {

Cache::Cache(const Settings& settings)
    : core_(std::make_shared<detail::WiredCache>(settings)),
      background_(std::make_unique<detail::BackgroundCompiles>()) {}
Cache::Cache(Cache&&) noexcept = default;
Cache::~Cache() = default;

Cache& Cache::operator=(Cache&& other) noexcept {
  background_ = std::move(other.background_);  // First, as those compiles use the old core.
  core_ = std::move(other.core_);
  return *this;
}

std::optional<Entry> Cache::get(const Key& key, const Options& options) {
  return core_->get(key, options);
}

Entry Cache::put(const Key& key, const Files& files, const Options& options) {
  return core_->put(key, files, options);
}

Claim Cache::claim(const Key& key, const Options& options) { return core_->claim(key, options); }

void Cache::reject(const Key& key, std::string_view why) { core_->reject(key, why); }

std::string Cache::why(const Key& key, const Options& options) const {
  return core_->why(key, options);
}

Stats Cache::stats() const { return core_->stats(); }

std::shared_future<Entry> Cache::start(const Key& key, std::function<Files(Claim&)> compile,
                                       const Options& options) {
  const bool audit = core_->chooses_audit(options);
  if (auto entry = audit ? std::nullopt : core_->peek(key, options)) {
    std::promise<Entry> ready;
    ready.set_value(std::move(*entry));
    return ready.get_future();
  }
  // Callers in other circumstances may need other variants.
  std::string name(wire::bytes_of(key.digest()));
  for (const auto& root : options.roots) wire::put_string(name, root.native());
  for (const auto& [field, value] : options.values) {
    wire::put_string(name.append(1, '\0'), field);
    wire::put_string(name, value);
  }
  if (options.check) name += os::random_name();
  Options chosen = options;
  chosen.audit = audit;
  return background_->start(name, [core = core_.get(), key, compile = std::move(compile), chosen] {
    Claim turn = core->claim(key, chosen);
    return turn.entry() ? *turn.entry() : turn.publish(compile(turn));
  });
}

}  // namespace hotstart
