#include "core/disk/disk_tier.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <mutex>
#include <utility>

#include "base/encoding/wire.hpp"
#include "base/os/ownership.hpp"
#include "core/disk/item.hpp"
#include "core/disk/leftovers.hpp"
#include "core/disk/maintenance.hpp"

namespace hotstart::disk {
namespace {

using namespace std::chrono_literals;

/// A sync can take 100 ms. Verification makes a power cut cost only a miss, so it is worth that
/// only where it adds at most a percent to the compile.
constexpr os::Duration kSyncFrom = 10s;
constexpr os::Duration kSweepInterval = 1min;
constexpr std::size_t kSweepLimit = 256;

}  // namespace

class DiskTier::PinnedFiles final : public Pin {
 public:
  PinnedFiles(std::shared_ptr<DiskTier> tier, const ItemName& name)
      : tier_(std::move(tier)), name_(name), directory_(tier_->layout_.path(name)) {
    tier_->pins_.add(tier_->layout_, name_);
    os::attempt([&] { os::touch(directory_); });
  }
  PinnedFiles(const PinnedFiles&) = delete;
  PinnedFiles& operator=(const PinnedFiles&) = delete;
  ~PinnedFiles() override { tier_->pins_.remove(name_); }

  entry::MemberFile place(const entry::Member& member, std::string_view content) override {
    const Layout& layout = tier_->layout_;
    tier_->pins_.renew(layout);
    const std::string path = fmt::format("{}/{}", directory_, entry::file_name(member.name));
    const mode_t mode = entry::member_mode(member, layout.file_mode());
    if (const os::Fd existing = os::open_for_reading(path)) {
      const os::Status found = existing.status();
      if (tier_->trusts(found) && (found.mode & mode & 0700) == (mode & 0700) &&
          entry::holds(existing, content)) {
        require_safe(path);
        return {path, found};
      }
    }
    require_safe(directory_);
    // Writable until it is whole, so that a sweep can lock it if this process is killed.
    os::TemporaryFile file = layout.new_temporary(layout.file_mode());
    file.fd().write_at(0, content);
    file.fd().set_mode(mode);
    tier_->commit(file, name_, path, content.size());
    require_safe(path);  // Directories may have been made meanwhile.
    return {path, file.fd().status()};
  }

 private:
  void require_safe(const std::string& path) const {
    if (tier_->own_files_only_ && os::others_can_replace(path)) {
      throw os::Error(EPERM, "keep other users from", path);
    }
  }

  std::shared_ptr<DiskTier> tier_;
  ItemName name_;
  std::string directory_;
};

DiskTier::DiskTier(Layout layout, const Budget& budget, bool own_files_only, os::Duration silence,
                   std::weak_ptr<const events::Stream> events)
    : layout_(std::move(layout)),
      budget_(budget),
      own_files_only_(own_files_only),
      leases_(layout_, silence),
      events_(std::move(events)) {}

bool DiskTier::trusts(const os::Status& file) const {
  if (!own_files_only_ || os::is_own_or_roots(file)) return true;
  // Some file systems show another owner for whatever this user makes, as NFS does for root.
  os::Status own;
  if (layout_.writable()) {
    os::attempt([&] { own = layout_.new_temporary(layout_.file_mode()).fd().status(); });
  }
  return own.device == file.device && own.owner == file.owner;
}

// A touch costs a microsecond here, and a round trip and every client's cached copy on NFS.
os::Duration DiskTier::touch_interval() const noexcept {
  return layout_.mount().network ? os::Duration(10min) : os::Duration(1s);
}

entry::BlobPtr DiskTier::get(const Digest& key) {
  const os::Fd file = layout_.open_entry(key);
  if (!file) return nullptr;
  try {
    const os::Status found = file.status();
    if (!trusts(found)) throw wire::Malformed("it belongs to another user, and shared is not set");
    entry::BlobPtr blob = read_entry(layout_, file, found, key);
    blob->last_touch().store(found.modified, std::memory_order_relaxed);
    touch(*blob);
    return blob;
  } catch (const os::Error& error) {
    if (error.is(ESTALE)) return nullptr;
    throw os::Error(error.code().value(), "read", layout_.path({key}));
  }
}

void DiskTier::touch(const entry::Blob& blob) const noexcept {
  if (!layout_.writable()) return;
  const os::Duration now = os::coarse_wall_now();
  if (abs(now - blob.last_touch().load(std::memory_order_relaxed)) < touch_interval()) return;
  blob.last_touch().store(now, std::memory_order_relaxed);
  os::attempt([&] { os::touch(layout_.path({blob.header().key})); });
}

void DiskTier::put(const entry::BlobPtr& blob) {
  if (!layout_.writable()) return;
  if (!has_room_for(blob->size())) return remove(blob->header().key);
  const entry::Head& head = blob->head();
  os::TemporaryFile file = layout_.new_temporary(layout_.file_mode());
  const auto [start, rest] = blob->pieces();
  file.fd().write_at(0, start);
  if (!rest.empty()) file.fd().write_at(start.size(), rest);
  if (head.header.compile_time() >= kSyncFrom) file.fd().sync();
  const ItemName item{head.header.key};
  commit(file, item, layout_.path(item), blob->size());
  emit({.kind = events::Event::Kind::stored, .entry = blob.get(), .tier = kind(), .place = this});
  blob->last_touch().store(os::coarse_wall_now(), std::memory_order_relaxed);
}

void DiskTier::emit(const events::Event& event) const {
  if (const auto stream = events_.lock()) stream->emit(event);
}

void DiskTier::commit(os::TemporaryFile& file, const ItemName& item, const std::string& path,
                      std::uint64_t size) {
  file.finish_writing();  // Which can take long, so before the turn with the ledger.
  sweep_if_due(file.fd());
  Ledger ledger(layout_);

  const auto replaced = item.content ? std::nullopt : examine(layout_, item);
  Usage change{item.content ? 0 : 1, static_cast<std::int64_t>(size)};
  if (replaced) {
    change += -replaced->usage;
  } else if (const auto old = item.content ? os::link_status(path) : std::nullopt) {
    change.bytes -= static_cast<std::int64_t>(old->size);
  }
  if (budget_.exceeded_by(ledger.total() + change)) make_room(ledger, item, change);
  ledger.announce(item.shard(), change);
  try {
    layout_.creating(path, [&] { file.publish(path); });
  } catch (const os::Error&) {
    ledger.recount(item.shard());
    throw;
  }
  if (replaced) ledger.add(item.shard(), -remove_files_of(layout_, *replaced));
}

// The ledger's lock does not always exclude other threads, so each takes the evictor for itself.
void DiskTier::make_room(Ledger& ledger, const ItemName& coming, const Usage& change) {
  std::unique_ptr<Evictor> evictor;
  const auto swap_idle = [&] {
    const std::lock_guard lock(evictor_mutex_);
    idle_evictor_.swap(evictor);
  };
  swap_idle();
  if (!evictor) evictor = std::make_unique<Evictor>(layout_, budget_);
  for (const auto& [key, start] : evictor->make_room(ledger, coming, change)) {
    emit({.kind = events::Event::Kind::evicted, .tier = kind(), .digest = &key, .text = start});
  }
  swap_idle();
}

void DiskTier::sweep_if_due(const os::Fd& new_file) noexcept {
  const os::Duration now = os::monotonic_now();
  if (now < next_sweep_.load()) return;
  next_sweep_.store(now + kSweepInterval);
  os::attempt([&] { remove_leftovers(layout_, new_file.status().modified, false, kSweepLimit); });
}

void DiskTier::remove(const Digest& key) {
  if (layout_.writable()) remove_entry(layout_, key);
}

bool DiskTier::can_store_files() const noexcept {
  return layout_.writable() && !layout_.mount().network && !layout_.mount().noexec;
}

std::unique_ptr<entry::FileStore::Pin> DiskTier::pin(const entry::Header& header) {
  if (!has_room_for(header.body_size)) throw os::Error(ENOSPC, "lay out files in", name());
  return std::make_unique<PinnedFiles>(shared_from_this(), ItemName::of_files(header));
}

}  // namespace hotstart::disk
