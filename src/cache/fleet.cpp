#include "cache/fleet.hpp"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

namespace hotstart::detail {

Fleet::~Fleet() {
  if (const std::size_t left = uploads_.finish(); left > 0) {
    witness_->logger.log(LogLevel::warning,
                         "closing with {} upload(s) unfinished; `hotstart push` sends them", left);
  }
}

Bid Fleet::bid(const Digest& key) {
  for (const auto& remote : remotes_) {
    try {
      if (auto lease = remote->bid(key)) return {std::move(lease), remote->name()};
    } catch (const remote::Fault& fault) {
      witness_->report(remote->name(), fault);
    }
  }
  return {};
}

template <class F, class G>
void Fleet::write(const Digest& key, std::size_t count, std::uint64_t memory, F action, G finish) {
  Remotes targets;
  std::ranges::copy_if(std::span(remotes_).first(count), std::back_inserter(targets),
                       &remote::Remote::writable);
  if (targets.empty()) return;
  auto send = [witness = witness_, targets = std::move(targets), action = std::move(action),
               finish = std::move(finish)]() mutable {
    Remotes written;
    for (const auto& remote : targets) {
      try {
        action(*remote);
        written.push_back(remote);
      } catch (const std::exception& error) {
        witness->report(remote->name(), error);
      }
    }
    finish(written);
  };
  if (!uploads_.add(key, memory, std::move(send))) {
    witness_->logger.warn_once(
        "backlog", "uploads cannot keep up, so some are left out; `hotstart push` sends them");
  }
}

void Fleet::upload(const entry::ImagePtr& image, std::size_t count,
                   std::unique_ptr<lease::Lease> lease) {
  write(
      image->header().key, count, image->maps_file() ? 0 : image->bytes().size(),
      [image](remote::Remote& remote) { remote.put(image); },
      [image, witness = witness_,
       held = std::shared_ptr<lease::Lease>(std::move(lease))](const Remotes& written) mutable {
        held.reset();
        const disk::Account account{key::adapter_of(image->head().key_record),
                                    disk::TierKind::remote};
        for (const auto& remote : written) {
          witness->counters.add(account, disk::Counter::bytes_written, image->bytes().size());
          remote->announce(image->head());
        }
        witness->counters.flush_if_due();
      });
}

void Fleet::remove(const Digest& key) {
  write(
      key, remotes_.size(), 0, [key](remote::Remote& remote) { remote.remove(key); },
      [](const Remotes& /*written*/) {});
}

}  // namespace hotstart::detail
