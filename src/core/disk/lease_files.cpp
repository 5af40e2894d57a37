#include "core/disk/lease_files.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/encoding/text.hpp"
#include "base/encoding/wire.hpp"
#include "core/lease/heartbeat.hpp"
#include "core/lease/record.hpp"

namespace hotstart::disk {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr milliseconds kLongestInterval = 5s;

class FileLease final : public lease::Lease {
 public:
  FileLease(std::shared_ptr<const Layout> layout, const Digest& key, os::Duration silence,
            bool use_locks)
      : layout_(std::move(layout)),
        prefix_(layout_->leases() + wire::hex(wire::bytes_of(key)) + '.'),
        silence_(silence),
        use_locks_(use_locks) {}
  FileLease(const FileLease&) = delete;
  FileLease& operator=(const FileLease&) = delete;

  ~FileLease() override {
    heartbeat_.reset();
    if (file_ && *file_) os::attempt([&] { remove_files(); });
  }

  Poll poll() override {
    if (file_) return Poll::acquired;
    for (unsigned generation = 0;; ++generation) {
      if (superseded(generation)) continue;
      if (take(generation)) return Poll::acquired;
      const auto before = holder_;
      if (!watch(generation)) continue;
      return before && holder_ && before->token == holder_->token ? Poll::busy
                                                                  : Poll::changed_hands;
    }
  }

  [[nodiscard]] std::optional<lease::HolderRecord> holder_record() const override {
    return holder_;
  }

  /// A hundredth of the time so far, so that a waiter is at most a percent late. A file server may
  /// have a thousand of them.
  [[nodiscard]] os::Duration poll_interval(os::Duration waited) const override {
    return std::clamp<os::Duration>(waited / 100, 1ms, use_locks_ ? 50ms : 500ms);
  }

 private:
  [[nodiscard]] std::string path(unsigned generation) const {
    return prefix_ + std::to_string(generation);
  }

  [[nodiscard]] bool superseded(unsigned generation) const {
    return os::link_status(path(generation + 1)).has_value();
  }

  bool take(unsigned generation) {
    const std::string name = path(generation);
    bool created = false;
    os::LockFile file = layout_->creating(name, [&] {
      return os::LockFile([&] {
        os::Fd fd = os::create_exclusive(name, layout_->file_mode());
        created = static_cast<bool>(fd);
        return created || !use_locks_ ? std::move(fd) : os::open_existing(name);
      });
    });
    bool won = created;
    if (file && use_locks_) use_locks_ = os::attempt([&] { won = file.try_own(); });
    // A holder that was taken over from may have let go of its lock since we chose this file.
    won = won && (created || !superseded(generation));
    if (won) hold(std::move(file), generation);
    return won;
  }

  void hold(os::LockFile file, unsigned generation) {
    file_ = std::make_shared<os::LockFile>(std::move(file));
    generation_ = generation;
    const auto interval =
        std::clamp(std::chrono::floor<milliseconds>(silence_ / 6), 1ms, kLongestInterval);
    auto beat = [file = file_, flush = !use_locks_, needs = needs(),
                 record = lease::HolderRecord::for_this_process(interval)]() mutable {
      ++record.beats;
      record.needs = needs->get();
      file->fd().write_at(0, record.encode());
      if (flush) file->fd().check_close();
    };
    os::attempt(beat);
    heartbeat_.emplace(interval, std::move(beat)).follow(*needs());
  }

  /// Reads the holder's record. False once the holder is dead, or has been silent for too long.
  bool watch(unsigned generation) {
    const os::Duration now = os::monotonic_now();
    auto text = os::read_file(path(generation), lease::HolderRecord::kMaxSize);
    holder_ = lease::HolderRecord::parse(text.value_or(""));
    if (generation != generation_ || text != last_record_ || !last_change_) {
      generation_ = generation;
      last_record_ = std::move(text);
      last_change_ = now;
    }
    // Without a record the holder has just left, or has only just come.
    if (!last_record_) return true;
    if (holder_ && !use_locks_ && holder_->known_dead()) return false;
    const milliseconds interval = holder_ ? std::min(holder_->interval, kLongestInterval) : 0ms;
    return now - *last_change_ <=
           std::max<os::Duration>(silence_, lease::HolderRecord::kBeatsAllowed * interval);
  }

  // A holder that was taken over from leaves its file to its successor: without it, waiters would
  // find generation 0 free.
  void remove_files() const {
    const auto named = os::link_status(path(generation_));
    if (!named || !named->same_file(file_->fd().status()) || superseded(generation_)) return;
    for (unsigned generation = 0; generation <= generation_; ++generation)
      os::unlink(path(generation));
  }

  std::shared_ptr<const Layout> layout_;
  std::string prefix_;
  os::Duration silence_;
  bool use_locks_;
  unsigned generation_ = 0;

  std::optional<lease::HolderRecord> holder_;
  std::optional<std::string> last_record_;
  std::optional<os::Duration> last_change_;

  std::shared_ptr<os::LockFile> file_;
  std::optional<lease::Heartbeat> heartbeat_;
};

}  // namespace

std::unique_ptr<lease::Lease> LeaseFiles::request_lease(const Digest& key) const {
  return std::make_unique<FileLease>(layout_, key, silence_, use_locks_);
}

std::optional<std::vector<lease::Holding>> LeaseFiles::holdings() const {
  std::map<Digest, unsigned> generations;
  for (std::string_view name : os::list_directory(layout_->leases())) {
    const auto key = wire::from_hex<Digest>(take_until(name, '.'));
    const auto generation = parse_number<unsigned>(name);
    if (key && generation) generations[*key] = std::max(generations[*key], *generation);
  }
  std::vector<lease::Holding> held;
  for (const auto& [key, generation] : generations) {
    const std::string path =
        layout_->leases() + wire::hex(wire::bytes_of(key)) + '.' + std::to_string(generation);
    auto record = os::read_file(path, lease::HolderRecord::kMaxSize);
    const auto file = os::status(path);
    if (record && file) held.push_back({key, std::move(*record), os::wall_now() - file->modified});
  }
  return held;
}

}  // namespace hotstart::disk
