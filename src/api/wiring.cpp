#include "api/wiring.hpp"

#include "core/pack/pack.hpp"
#include "insight/sinks/log.hpp"
#include "insight/sinks/progress.hpp"
#include "insight/sinks/run_log.hpp"
#include "insight/why/journal.hpp"
#include "insight/why/remote_index.hpp"
#include "remote/net_module.hpp"

namespace hotstart::detail {
namespace {

TierChain::Tiers open_outside(const settings::Config& config, remote::Context context,
                              const std::shared_ptr<events::Stream>& stream) {
  TierChain::Tiers tiers;
  for (const settings::Url& url : config.remotes) {
    if (url.kind == settings::Url::Kind::pack) {
      tiers.push_back(std::make_shared<pack::Pack>(url.path, context.for_packs()));
      continue;
    }
    context.store.warn = [stream, name = url.name](std::string_view message) {
      stream->warn_once(name, "{}: {}", name, message);
    };
    tiers.push_back(std::make_shared<remote::Remote>(url, context));
  }
  for (const auto& tier : config.tiers) {
    tiers.push_back(std::make_shared<remote::Remote>(tier, context));
  }
  return tiers;
}

}  // namespace

remote::Context remote_context(const settings::Config& config,
                               std::shared_ptr<const disk::DiskTier> disk) {
  return {
      .trust = remote::trust_of(config),
      .store = {.timeout = os::saturate(config.timeout),
                .lease = os::saturate(config.lease),
                .file_mode = config.file_mode()},
      .largest_entry = config.max_size,
      .place = [disk = std::move(disk)] { return disk ? disk->layout().new_unnamed() : os::Fd(); },
      .can_compile = !config.require_hit};
}

Wiring::Wiring(const settings::Config& config, const settings::DirectoryChoice& place) {
  const auto stream = std::make_shared<events::Stream>(config.log);
  std::optional<disk::Layout> layout;
  std::shared_ptr<disk::DiskTier> disk;
  if (place.dir) {
    disk = std::make_shared<disk::DiskTier>(layout.emplace(*place.dir, config.file_mode()),
                                            disk::Budget{config.max_size, config.max_entries},
                                            !config.shared, os::saturate(config.lease), stream);
  }
  TierChain::Tiers others;
  for (const auto& dir : place.read_only) {
    others.push_back(std::make_shared<disk::DiskTier>(disk::Layout(dir, 0), disk::Budget{}));
  }
  if (!config.disable && !(config.remotes.empty() && config.tiers.empty())) {
    outside = open_outside(config, remote_context(config, disk), stream);
    others.insert(others.end(), outside.begin(), outside.end());
    outside.resize(config.remotes.size());
  }

  // The journal is first, since it finds out what became of an entry that is absent.
  if (layout) stream->add(std::make_shared<why::Journal>(*layout));
  stream->add(counters = std::make_shared<sinks::Counters>(layout));
  stream->add(std::make_shared<sinks::RunSink>());
  stream->add(std::make_shared<sinks::Log>(config.log));
  auto progress = sinks::progress_sink([layout](const std::string& title) {
    return layout ? why::last_compile_time(*layout, title) : std::nullopt;
  });
  if (progress && config.log <= LogLevel::warning && !config.disable) {
    stream->add(std::move(progress));
  }
  if (!outside.empty()) stream->add(std::make_shared<why::RemoteIndexes>());
  chain = std::make_unique<TierChain>(config, stream, std::move(disk), others);
}

}  // namespace hotstart::detail
