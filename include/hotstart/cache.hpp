#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "hotstart/detail/export.hpp"
#include "hotstart/entry.hpp"
#include "hotstart/error.hpp"
#include "hotstart/files.hpp"
#include "hotstart/key.hpp"
#include "hotstart/settings.hpp"
#include "hotstart/stats.hpp"

namespace hotstart {

namespace detail {
class CacheCore;
class WiredCache;
class Compilation;
class BackgroundCompiles;

template <class F>
concept CompileFunction = std::is_invocable_r_v<Files, F&> ||
                          std::is_invocable_r_v<Files, F&, const std::filesystem::path&>;
}  // namespace detail

/// The options of one call.
struct Options {
  /// How long to wait for another's compile before compiling too. Zero never waits, which is what a
  /// compile needs if it contains a collective. The default is the `max_wait` setting.
  std::optional<std::chrono::milliseconds> max_wait{};
  /// Where this caller's trees are. A discovered input (Files::depends_on) below `roots[i]` is
  /// recorded relative to it, and checked below the next caller's `roots[i]`, so a tree can move.
  /// Any other relative path is checked from the next caller's working directory.
  std::vector<std::filesystem::path> roots{};
  /// Called about 20 times a second while waiting for a compile, or for a remote that has taken
  /// half a second. It may throw, to give up.
  std::function<void()> on_wait{};
  /// For Files::depends_on_value.
  std::map<std::string, std::string, std::less<>> values{};
  /// Is asked about each entry whose other conditions hold, before that counts as a hit. One that
  /// it refuses, by `false` or a StaleError, is passed over. It runs on the caller's thread, and
  /// any other exception ends the call. Without it, no entry with Files::depends_on_check is a hit.
  std::function<bool(const Entry&)> check{};
  /// The name under which `hotstart stats` counts this call and its entry.
  std::string adapter{};
  /// Whether a hit is compiled as well, and compared. By default chance decides, by the `audit`
  /// setting. A call whose own `max_wait` is zero may need other ranks, and is never audited.
  std::optional<bool> audit{};
};

/// Either an entry, or the turn to compile it. Destroying a claim without publishing passes the
/// turn to a waiter. It may move between threads, but only one may use it at a time.
class HOTSTART_API Claim {
 public:
  Claim(Claim&&) noexcept;
  Claim& operator=(Claim&&) noexcept;
  ~Claim();

  /// The entry, on a hit or after `publish`.
  [[nodiscard]] const std::optional<Entry>& entry() const noexcept { return entry_; }
  /// Why there is no entry, in words; empty if there is one.
  [[nodiscard]] std::string_view miss_reason() const noexcept;
  /// Whether there is an entry after all, with which `publish` will compare. Nobody waits for that.
  [[nodiscard]] bool is_audit() const noexcept;
  /// An empty directory for this compile alone, removed once it has published or given up.
  [[nodiscard]] const std::filesystem::path& scratch();
  /// Stores the result and wakes the waiters. It returns the entry even if nothing could store it.
  /// Throws UsageError if the claim already has an entry, or if `files` cannot be read.
  Entry publish(const Files& files);

 private:
  friend class detail::CacheCore;

  explicit Claim(Entry entry) noexcept;
  explicit Claim(std::unique_ptr<detail::Compilation> compilation) noexcept;

  std::optional<Entry> entry_;
  std::unique_ptr<detail::Compilation> compilation_;
};

/// Compiles each key once across threads and processes. All functions are thread-safe, and work in
/// the child of a fork. A fault of the cache is a miss and a warning, never an exception.
class HOTSTART_API Cache {
 public:
  /// Throws UsageError for a bad setting.
  explicit Cache(const Settings& settings = {});
  Cache(Cache&&) noexcept;
  Cache& operator=(Cache&&) noexcept;
  /// Waits for the compiles that `get_or_start` began, then for uploads, for at most `lease`.
  ~Cache();

  /// Never waits for a compile.
  [[nodiscard]] std::optional<Entry> get(const Key& key, const Options& options = {});

  /// Stores `files`, in place of any entry of that key that has the same conditions or none.
  Entry put(const Key& key, const Files& files, const Options& options = {});

  /// Returns the entry, waiting if another thread or process is compiling it, else runs `compile`,
  /// which returns Files and takes nothing or the path of a private scratch directory. What it
  /// throws reaches the caller unchanged; nothing is stored, and one waiter tries.
  template <detail::CompileFunction F>
  Entry get_or_compile(const Key& key, F&& compile, const Options& options = {}) {
    Claim turn = claim(key, options);
    if (const auto& found = turn.entry()) return *found;
    return turn.publish(run(compile, turn));
  }

  /// `get_or_compile` on a thread of its own, for callers that run a fallback meanwhile. On a hit
  /// on this machine the future is ready at once. Calls for a started key share its future,
  /// unless their roots or values differ or they have a check.
  template <detail::CompileFunction F>
    requires std::copy_constructible<F>
  [[nodiscard]] std::shared_future<Entry> get_or_start(const Key& key, F compile,
                                                       const Options& options = {}) {
    return start(
        key, [compile = std::move(compile)](Claim& turn) mutable { return run(compile, turn); },
        options);
  }

  /// `get_or_compile` in two steps, for frameworks whose lookup and store are separate calls.
  /// Throws CycleError inside the key's own compile, and MissError under `require_hit`.
  [[nodiscard]] Claim claim(const Key& key, const Options& options = {});

  /// For an entry that is intact but that its loader refused: the one that this thread got last.
  /// This host never gets it again, so the next call compiles, unless another has replaced it
  /// meanwhile. The fault may be this host's, so copies that others share are not removed.
  void reject(const Key& key, std::string_view why);

  /// For people: why a lookup of `key` would miss, such as the fields in which it differs from the
  /// nearest entry. If it would hit, where its entry is and why it last missed. It asks the remotes
  /// too, and counts as neither hit nor miss.
  [[nodiscard]] std::string why(const Key& key, const Options& options = {}) const;

  [[nodiscard]] Stats stats() const;

 private:
  friend struct detail::Access;

  template <class F>
  static Files run(F& compile, Claim& turn) {
    if constexpr (std::is_invocable_v<F&>) {
      return compile();
    } else {
      return compile(turn.scratch());
    }
  }

  std::shared_future<Entry> start(const Key& key, std::function<Files(Claim&)> compile,
                                  const Options& options);

  std::shared_ptr<detail::WiredCache> core_;
  std::unique_ptr<detail::BackgroundCompiles> background_;
};

}  // namespace hotstart
