#include "hotstart/cache.hpp"

#include "cache/background.hpp"
#include "cache/compilation.hpp"
#include "cache/core.hpp"
#include "encoding/wire.hpp"

namespace hotstart {
namespace {

detail::Compilation& require_turn(const std::unique_ptr<detail::Compilation>& compilation) {
  if (!compilation) throw UsageError("this claim has nothing to compile; check its entry first");
  return *compilation;
}

}  // namespace

Claim::Claim(Entry entry) noexcept : entry_(std::move(entry)) {}
Claim::Claim(std::unique_ptr<detail::Compilation> compilation) noexcept
    : compilation_(std::move(compilation)) {}
Claim::Claim(Claim&&) noexcept = default;
Claim& Claim::operator=(Claim&&) noexcept = default;
Claim::~Claim() = default;

std::string_view Claim::miss_reason() const noexcept {
  return compilation_ ? compilation_->miss_reason() : std::string_view();
}

const std::filesystem::path& Claim::scratch() { return require_turn(compilation_).scratch(); }

Entry Claim::publish(const Files& files) {
  entry_ = require_turn(compilation_).publish(files);
  compilation_.reset();
  return *entry_;
}

Cache::Cache(const Settings& settings)
    : core_(std::make_shared<detail::CacheCore>(settings)),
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
  if (auto entry = core_->peek(key, options)) {
    std::promise<Entry> ready;
    ready.set_value(std::move(*entry));
    return ready.get_future();
  }
  // Callers with other roots may have other inputs.
  std::string name(wire::bytes_of(key.digest()));
  for (const auto& root : options.roots) wire::put_string(name, root.native());
  return background_->start(name, [core = core_.get(), key, compile = std::move(compile), options] {
    Claim turn = core->claim(key, options);
    return turn.entry() ? *turn.entry() : turn.publish(compile(turn));
  });
}

}  // namespace hotstart
