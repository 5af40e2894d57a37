#include "adapters/directory/write_watch.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "base/encoding/text.hpp"
#include "base/encoding/wire.hpp"
#include "base/os/file.hpp"
#include "base/os/thread.hpp"

namespace hotstart::directory {
namespace {

/// A write is in doubt if another process of the job ended up to this long before it.
constexpr os::Duration kLookInterval = std::chrono::milliseconds(50);

/// inotify_event without its name.
struct Notice {
  int wd;
  std::uint32_t mask;
  std::uint32_t cookie;
  std::uint32_t len;
};

struct ProcessStatus {
  bool is_ending;
  /// Of the children that it has waited for. Each makes some, so this shows one that came and went.
  std::uint64_t faults_of_children;
  /// Then its children leave no trace.
  bool ignores_children;
};

/// Throws if the process is gone.
ProcessStatus status_of_process(int pid) {
  constexpr std::uint64_t kExiting = 4;
  const std::string text = os::read_file(fmt::format("/proc/{}/stat", pid)).value();
  const std::vector<std::string> fields = pieces_of(text.substr(text.rfind(')') + 2), ' ');
  // By their numbers in proc(5).
  const auto field = [&](int n) { return parse_number<std::uint64_t>(fields.at(n - 3)).value(); };
  return {(field(9) & kExiting) != 0, field(11), ((field(33) >> (SIGCHLD - 1)) & 1) != 0};
}

std::optional<std::string> children_of(int pid, const std::string& thread) {
  return os::read_file(fmt::format("/proc/{}/task/{}/children", pid, thread));
}

std::string own_children() { return children_of(::getpid(), std::to_string(::getpid())).value(); }

}  // namespace

class WriteWatch::State {
 public:
  State(std::string directory, std::function<bool()> has_peers)
      : directory_(std::move(directory) + '/'), has_peers_(std::move(has_peers)) {}

  void start(const std::function<bool(const std::string&)>& is_known) {
    watch("");
    std::erase_if(written_, is_known);
    doubted_.swap(written_);
    in_place_.clear();
  }

  void follow() {
    for (os::Duration cost{};;) {
      // The pauses keep a job with hundreds of threads, or a busy log, from costing a core.
      os::sleep_for(cost);
      const os::Duration pause = std::max(kLookInterval, 100 * cost);
      has_news(static_cast<int>(pause / std::chrono::milliseconds(1)));
      const std::lock_guard lock(mutex);
      if (is_blind) return;
      const os::Duration start = os::monotonic_now();
      catch_up();
      cost = std::min(os::monotonic_now() - start, kLookInterval);
    }
  }

  void inspect(int job) {
    if (std::exchange(job_, job) == 0) {
      os::attempt([&] {
        if (::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0) first_children_ = own_children();
      });
      return catch_up();
    }
    catch_up();
    open_.clear();
  }

  void keep_doubtful(Paths& files, bool has_succeeded, const Uses& uses) {
    catch_up();
    bool is_ending = true;
    os::attempt([&] { is_ending = status_of_process(job_).is_ending; });
    if (is_blind || (is_ending && !has_succeeded)) return;
    std::erase_if(files, [&](const std::string& path) {
      return !doubted_.contains(path) &&
             (!in_place_.contains(path) ||
              uses.writes(job_, path) >= std::max<std::size_t>(closes_[path], 1));
    });
  }

  std::mutex mutex;
  /// Once set, `has_peers_` is not called again.
  bool is_blind = false;

 private:
  using Stamp = std::pair<std::uint64_t, std::uint64_t>;

  bool has_news(int milliseconds) const {
    pollfd ready{events_.get(), POLLIN, 0};
    return ::poll(&ready, 1, milliseconds) != 0;
  }

  /// `folder` is empty, or ends with a slash. Nothing is known of the files in one that is new.
  void watch(const std::string& folder, bool is_renamed = false) {
    const int id = ::inotify_add_watch(events_.get(), (directory_ + folder).c_str(),
                                       IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_DELETE |
                                           IN_MOVE | IN_MOVE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK);
    if (id < 0 && errno == ENOENT && !folder.empty()) return;
    if (id < 0) throw os::Error(errno, "watch", directory_ + folder);
    const bool is_new = folders_.insert_or_assign(id, folder).second;
    for (const std::string& name : os::list_directory(directory_ + folder)) {
      const std::string path = folder + name;
      if (os::link_status(directory_ + path).value_or(os::Status{}).is_directory()) {
        watch(path + '/', is_renamed);
      } else if (is_new) {
        written_.insert(path);
        if (!is_renamed) in_place_.insert(path);
      }
    }
  }

  void take(const Notice& event, std::string_view name) {
    const auto is = [&](std::uint32_t kinds) { return (event.mask & kinds) != 0; };
    if (is(IN_Q_OVERFLOW)) throw os::Error(ENOBUFS, "watch", directory_);
    const std::string folder = folders_.at(event.wd);
    if (name.empty() && folder.empty()) throw os::Error(ENOENT, "watch", directory_);
    const std::string path = folder + std::string(name);
    if (name.empty()) {
      if (is(IN_IGNORED)) folders_.erase(event.wd);
    } else if (is(IN_ISDIR)) {
      if (is(IN_CREATE | IN_MOVED_TO)) watch(path + '/', is(IN_MOVED_TO));
    } else if (is(IN_DELETE | IN_MOVE)) {
      for (Paths* const paths : {&written_, &open_, &doubted_, &in_place_}) paths->erase(path);
    } else if (is(IN_CLOSE_WRITE)) {
      written_.insert(path);
      open_.erase(path);
      in_place_.insert(path);
      ++closes_[path];
    } else {
      open_.insert(path);
      if (is(IN_MODIFY)) in_place_.insert(path);
    }
  }

  /// Nothing unless the command's process is all of the job. If it has the same stamp at two times,
  /// there was no other in between. Children come first, as one that goes then shows in the faults.
  [[nodiscard]] std::optional<Stamp> solitude() const {
    std::optional<Stamp> stamp;
    os::attempt([&] {
      for (const std::string& thread : os::list_directory(fmt::format("/proc/{}/task", job_))) {
        if (!children_of(job_, thread).value_or("").empty()) return;
      }
      if (own_children() != first_children_ || has_peers_()) return;
      const ProcessStatus job = status_of_process(job_);
      if (job.ignores_children) return;
      stamp = {job.faults_of_children, status_of_process(::getpid()).faults_of_children};
    });
    return stamp;
  }

  void catch_up() {
    is_blind = is_blind || !os::attempt([&] {
                 std::array<char, 16 << 10> buffer{};
                 for (ssize_t size = 0;
                      (size = ::read(events_.get(), buffer.data(), buffer.size())) > 0;) {
                   for (wire::Reader rest({buffer.data(), static_cast<std::size_t>(size)});
                        !rest.done();) {
                     const auto event = rest.plain<Notice>();
                     const std::string_view name = rest.bytes(event.len);
                     take(event, name.substr(0, name.find('\0')));
                   }
                 }
               });
    if (is_blind) return;
    const std::optional<Stamp> now = solitude();
    if (!now || now != alone_since_) {
      doubted_.merge(written_);
      doubted_.insert(open_.begin(), open_.end());
      // What has happened since the read may be from before this stamp.
      alone_since_ = has_news(0) ? std::nullopt : now;
    }
    written_.clear();
  }

  std::string directory_;
  std::function<bool()> has_peers_;
  os::Fd events_{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  std::map<int, std::string> folders_;
  int job_ = 0;
  std::optional<std::string> first_children_;
  /// A stamp from before every event that has yet to be read.
  std::optional<Stamp> alone_since_;
  Paths written_;
  Paths open_;
  Paths doubted_;
  /// Those that were not renamed after their last write.
  Paths in_place_;
  std::map<std::string, std::size_t> closes_;
};

WriteWatch::WriteWatch(std::string directory,
                       const std::function<bool(const std::string&)>& is_known,
                       std::function<bool()> has_peers)
    : state_(std::make_shared<State>(std::move(directory), std::move(has_peers))) {
  const std::lock_guard lock(state_->mutex);
  state_->is_blind = !os::attempt([&] {
    state_->start(is_known);
    os::start_quiet_thread([state = state_] { os::attempt([&] { state->follow(); }); });
  });
}

WriteWatch::~WriteWatch() {
  const std::lock_guard lock(state_->mutex);
  state_->is_blind = true;
}

void WriteWatch::inspect(int job) noexcept {
  const std::lock_guard lock(state_->mutex);
  if (!os::attempt([&] { state_->inspect(job); })) state_->is_blind = true;
}

WriteWatch::Paths WriteWatch::doubtful(Paths files, bool has_succeeded, const Uses& uses) {
  const std::lock_guard lock(state_->mutex);
  state_->keep_doubtful(files, has_succeeded, uses);
  return files;
}

}  // namespace hotstart::directory
