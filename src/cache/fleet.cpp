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

template <class F>
void Fleet::write(const Digest& key, std::size_t count, std::uint64_t memory, F action) {
  std::vector<std::shared_ptr<remote::Remote>> targets;
  std::ranges::copy_if(std::span(remotes_).first(count), std::back_inserter(targets),
                       &remote::Remote::writable);
  if (targets.empty()) return;
  auto send = [witness = witness_, targets = std::move(targets), action = std::move(action)] {
    for (const auto& remote : targets) {
      try {
        action(*remote);
      } catch (const std::exception& error) {
        witness->report(remote->name(), error);
      }
    }
  };
  if (!uploads_.add(key, memory, std::move(send))) {
    witness_->logger.warn_once(
        "backlog", "uploads cannot keep up, so some are left out; `hotstart push` sends them");
  }
}

void Fleet::upload(const entry::ImagePtr& image, std::size_t count,
                   std::unique_ptr<lease::Lease> lease) {
  write(image->header().key, count, image->maps_file() ? 0 : image->bytes().size(),
        [image, held = std::shared_ptr<lease::Lease>(std::move(lease))](remote::Remote& remote) {
          remote.put(image);
        });
}

void Fleet::remove(const Digest& key) {
  write(key, remotes_.size(), 0, [key](remote::Remote& remote) { remote.remove(key); });
}

}  // namespace hotstart::detail
