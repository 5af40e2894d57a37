#include "remote/redis/cluster.hpp"

#include <fmt/core.h>

#include <set>
#include <span>
#include <utility>

#include "base/encoding/text.hpp"

namespace hotstart::net::redis {
namespace {

constexpr int kSlots = 16384;
constexpr std::size_t kLongestHost = 253;

/// A node that does not know its own address gives none, which means the one that reached it.
std::optional<Address> announced(std::string_view host, std::int64_t port, const Address& sender) {
  if (!consists_of(host, "-._:") || host.size() > kLongestHost || port < 1 || port > UINT16_MAX)
    return std::nullopt;
  Address address{std::string(host), static_cast<std::uint16_t>(port)};
  if (host.empty()) address.host = sender.host;
  if (host.find(':') != std::string_view::npos) address.host = fmt::format("[{}]", host);
  return address;
}

std::optional<Address> announced(const Reply& node, const Address& sender) {
  if (node.items.size() < 2) return std::nullopt;
  return announced(node.items[0].text, node.items[1].integer, sender);
}

}  // namespace

// CRC-16/XMODEM, as the Cluster specification has it.
Slot slot_of(std::string_view tag) noexcept {
  unsigned crc = 0;
  for (const char byte : tag) {
    crc ^= static_cast<unsigned>(static_cast<std::uint8_t>(byte)) << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x1021 : 0);
  }
  return static_cast<Slot>(crc % kSlots);
}

Address redirection(const ErrorReply& reply, const Address& sender) {
  const std::string_view target = reply.detail().substr(reply.detail().find(' ') + 1);
  const std::size_t colon = target.rfind(':');
  const int port =
      colon != std::string_view::npos ? parse_number<int>(target.substr(colon + 1)).value_or(0) : 0;
  if (auto address = announced(target.substr(0, colon), port, sender)) return std::move(*address);
  throw Fault(Fault::Kind::refused, fmt::format("{}, which is not an address", reply.what()));
}

const Address& SlotMap::node_for(Slot slot) const {
  const auto range = ranges_.lower_bound(slot);
  const bool is_known = range != ranges_.end() && range->second.first <= slot;
  return is_known ? range->second.owner : nodes_.front();
}

std::vector<Address> SlotMap::masters() const {
  std::set<Address> owners;
  for (const auto& [last, range] : ranges_) owners.insert(range.owner);
  return {owners.begin(), owners.end()};
}

void SlotMap::learn(const Reply& slots, const Address& sender) {
  ranges_.clear();
  std::set<Address> others{seed_};
  for (const Reply& range : slots.items) {
    if (range.items.size() < 3) continue;
    const std::int64_t first = range.items[0].integer;
    const std::int64_t last = range.items[1].integer;
    const auto owner = announced(range.items[2], sender);
    if (!owner || first < 0 || first > last || last >= kSlots) continue;
    ranges_[static_cast<Slot>(last)] = {static_cast<Slot>(first), *owner};
    for (const Reply& node : std::span(range.items).subspan(2)) {
      if (auto address = announced(node, sender)) others.insert(std::move(*address));
    }
  }
  others.erase(sender);
  nodes_.assign({sender});
  nodes_.insert(nodes_.end(), others.begin(), others.end());
}

void SlotMap::learn(Slot slot, const Address& owner) {
  if (node_for(slot) == owner) return;
  const auto range = ranges_.lower_bound(slot);
  if (range != ranges_.end() && range->second.first <= slot) ranges_.erase(range);
  ranges_[slot] = {slot, owner};
}

void SlotMap::forget(const Address& node) {
  std::erase_if(ranges_, [&](const auto& range) { return range.second.owner == node; });
  if (std::erase(nodes_, node) > 0) nodes_.push_back(node);
}

}  // namespace hotstart::net::redis
