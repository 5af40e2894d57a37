#include "remote/remote.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <mutex>
#include <utility>

#include "base/os/thread.hpp"
#include "core/entry/interruption.hpp"
#include "core/entry/travel.hpp"
#include "core/parcel/parcel.hpp"
#include "remote/custom_store.hpp"
#include "remote/directory/directory_store.hpp"
#include "remote/net_module.hpp"

namespace hotstart::remote {
namespace {

using parcel::Unwrapper;

constexpr int kAttempts = 4;
constexpr os::Duration kFirstBackoff = std::chrono::milliseconds(25);
constexpr os::Duration kRestartPoll = std::chrono::milliseconds(100);

/// For an entry that does not say, such as one that was `put`.
constexpr double kAssumedCompileSeconds = 600;
constexpr std::size_t kMostSlowKeys = 1024;

/// Throws once the rest of a fetch, at its speed so far, would take twice as long as the compile.
/// No fetch is judged before `patience`, nor for a rest that is shorter.
void require_worthwhile(Unwrapper::Progress progress, os::Duration elapsed, os::Duration patience) {
  using Seconds = std::chrono::duration<double>;
  if (elapsed < patience || progress.received == 0) return;
  const double rest = Seconds(elapsed).count() * static_cast<double>(progress.missing) /
                      static_cast<double>(progress.received);
  const double compile =
      progress.compile_seconds > 0 ? progress.compile_seconds : kAssumedCompileSeconds;
  if (rest <= (2 * compile) + Seconds(patience).count()) return;
  throw Fault(
      Fault::Kind::too_large,
      fmt::format("it would take {:.0f} s more to send an entry, far longer than a compile", rest));
}

void pause_for(os::Duration time) {
  constexpr os::Duration kSlice = std::chrono::milliseconds(50);
  for (; time > os::Duration::zero(); time -= kSlice) {
    Interruption::check();
    os::sleep_for(std::min(time, kSlice));
  }
}

/// Ends a transfer that its receiver has refused, which is no fault of the store.
struct Refusal {};

Remote::Opener opener_for(const settings::Url& url, StoreOptions options) {
  if (url.readonly) options.file_mode = 0;
  return [url, options]() -> std::unique_ptr<Store> {
    if (url.kind != settings::Url::Kind::directory) return NetModule::get().open(url, options);
    return std::make_unique<DirectoryStore>(url, options);
  };
}

}  // namespace

Remote::Remote(std::string name, bool readonly, Opener open, Context context)
    : name_(std::move(name)),
      writable_(!readonly && context.store.file_mode != 0 &&
                context.trust.required() == context.trust.can_sign()),
      open_(std::move(open)),
      context_(std::move(context)) {}

Remote::Remote(const settings::Url& url, const Context& context)
    : Remote(url.name, url.readonly, opener_for(url, context.store), context) {
  takes_bookkeeping_ = !url.holds_packs();
}

Remote::Remote(const std::shared_ptr<hotstart::Tier>& tier, const Context& context)
    : Remote(
          tier->name(), tier->readonly(), [tier] { return std::make_unique<CustomStore>(tier); },
          context) {}

Remote::~Remote() { delete store_.load(); }

// No lock: loading a module registers fork handlers, which must not wait for a fork that waits for
// the lock.
Store& Remote::store() {
  Store* current = store_.load();
  if (current != nullptr) return *current;
  std::unique_ptr<Store> opened = open_();
  return store_.compare_exchange_strong(current, opened.get()) ? *opened.release() : *current;
}

void Remote::require_readable() {
  const auto failure = reads_.failure();
  if (!failure) return;
  if (reads_.take_trial()) {
    os::attempt([&] {
      os::start_quiet_thread([self = shared_from_this()] {
        try {
          self->store().contains({});
          self->reads_.reopen();
        } catch (const Fault& fault) {
          if (const auto asked = fault.retry_after(); asked.count() > 0) {
            self->reads_.trip(fault.what(), asked);
          }
        } catch (...) {
          // It stays tripped.
        }
      });
    });
  }
  throw Fault(Fault::Kind::unreachable, *failure);
}

void Remote::require_writable(bool may_try) {
  require_readable();
  const auto failure = writes_.failure();
  if (failure && !(may_try && writes_.take_trial())) throw Fault(Fault::Kind::refused, *failure);
}

template <class F>
auto Remote::guarded(Breaker* refusals, F call) {
  os::Duration backoff = kFirstBackoff;
  os::Duration patience = context_.store.timeout;
  for (int attempt = 1;; ++attempt, backoff *= 4) {
    os::Duration asked{};
    try {
      return call();
    } catch (const Fault& fault) {
      if (fault.kind() == Fault::Kind::too_large || fault.kind() == Fault::Kind::interrupted) throw;
      asked = fault.retry_after();
      if (fault.kind() != Fault::Kind::transient || attempt == kAttempts || asked > patience) {
        if (fault.kind() == Fault::Kind::unreachable) refusals = &reads_;
        if (refusals != nullptr) refusals->trip(fault.what(), asked);
        throw;
      }
    } catch (const std::exception& error) {
      if (refusals != nullptr) refusals->trip(error.what());
      throw Fault(Fault::Kind::refused, error.what());
    }
    patience -= asked;
    pause_for(asked + os::jittered(backoff));
  }
}

// Hosts that wait for a compile sit out a restart of the server, so its upload must too.
template <class F>
void Remote::writing(Breaker* refusals, F call) {
  const os::Duration deadline = os::monotonic_now() + context_.store.timeout;
  guarded(refusals, [&] {
    for (;; pause_for(os::jittered(kRestartPoll))) {
      try {
        return call();
      } catch (const Fault& fault) {
        if (fault.kind() != Fault::Kind::unreachable || !has_answered_ ||
            os::monotonic_now() >= deadline)
          throw;
      }
    }
  });
}

template <class F>
auto Remote::reading(F call) {
  require_readable();
  auto result = guarded(&reads_, call);
  reads_.succeeded();
  has_answered_ = true;
  return result;
}

bool Remote::is_slow(const Digest& key) const {
  const std::lock_guard lock(mutex_);
  return slow_keys_.contains(key);
}

entry::BlobPtr Remote::get(const Digest& key) {
  if (is_slow(key)) throw Fault(Fault::Kind::too_large, "it sends that entry too slowly");
  const os::Duration start = os::monotonic_now();
  const auto weigh = [&](const Unwrapper& fetch) {
    try {
      require_worthwhile(fetch.progress(), os::monotonic_now() - start, context_.store.timeout);
    } catch (const Fault&) {
      const std::lock_guard lock(mutex_);
      if (slow_keys_.size() == kMostSlowKeys) slow_keys_.clear();
      slow_keys_.insert(key);
      throw;
    }
  };
  std::optional<Unwrapper> unwrapper;
  std::exception_ptr refusal;
  const Store::Sink sink = [&](std::string_view bytes) {
    try {
      if (refusal) throw Refusal{};
      unwrapper->feed(bytes);
      Interruption::check();
      if (context_.can_compile) weigh(*unwrapper);
      return;
    } catch (const std::exception&) {
      refusal = std::current_exception();
    }
    throw Refusal{};
  };
  const bool found = reading([&] {
    unwrapper.emplace(key, context_.trust, context_.largest_entry, context_.place);
    try {
      return store().get(key, sink);
    } catch (...) {
      if (!refusal) throw;
      return false;
    }
  });
  if (refusal) std::rethrow_exception(refusal);
  return found ? std::move(*unwrapper).finish() : nullptr;
}

void Remote::put(const entry::BlobPtr& blob) {
  if (!writable_ || is_slow(blob->header().key)) return;
  require_writable(true);
  entry::Spool sent = wrap(*concealed(blob), parcel::Codec::zstd, context_.trust, context_.place);
  writing(&writes_, [&, bytes = sent.view()] { store().put(blob->header().key, bytes); });
  writes_.succeeded();
}

void Remote::put_set(const entry::BlobPtr& blob) {
  if (!writable_) return;
  require_writable(false);
  entry::Spool sent = wrap(*blob, parcel::Codec::zstd, context_.trust, context_.place);
  writing(nullptr, [&, bytes = sent.view()] { store().put(blob->header().key, bytes); });
}

void Remote::remove(const Digest& key) {
  if (!writable_) return;
  require_readable();
  // Many may write and not remove, so a refusal says nothing of uploads.
  guarded(nullptr, [&] { store().remove(key); });
}

bool Remote::contains(const Digest& key) {
  return reading([&] { return store().contains(key); });
}

std::optional<std::vector<Digest>> Remote::list() {
  require_readable();
  return guarded(nullptr, [&] { return store().list(); });
}

void Remote::with_store(const std::function<void(Store&)>& call) {
  writing(nullptr, [&] { call(store()); });
  has_answered_ = true;
}

class Remote::GuardedLease final : public lease::Lease {
 public:
  GuardedLease(std::shared_ptr<Remote> remote, std::unique_ptr<Lease> lease) noexcept
      : remote_(std::move(remote)), lease_(std::move(lease)) {}

  Poll poll() override {
    remote_->require_readable();
    const Poll state = remote_->guarded(&remote_->leasing_, [&] { return poll_patiently(); });
    if (state == Poll::acquired) remote_->leasing_.succeeded();
    return state;
  }
  [[nodiscard]] std::optional<lease::HolderRecord> holder_record() const override {
    return lease_->holder_record();
  }
  void show(std::shared_ptr<lease::Needs> needs) override { lease_->show(std::move(needs)); }
  [[nodiscard]] os::Duration poll_interval(os::Duration waited) const override {
    return lease_->poll_interval(waited);
  }
  bool await_news(os::Duration limit) override { return lease_->await_news(limit); }

 private:
  // A waiter sits out a restart of the server, or each would begin the compile that is under way.
  Poll poll_patiently() {
    if (!asking_since_) asking_since_ = os::monotonic_now();
    try {
      const Poll state = lease_->poll();
      asking_since_.reset();
      is_waiting_ = state != Poll::acquired;
      return state;
    } catch (const Fault& fault) {
      if (!is_waiting_ || fault.kind() == Fault::Kind::refused ||
          fault.kind() == Fault::Kind::interrupted || fault.retry_after().count() > 0 ||
          os::monotonic_now() - *asking_since_ >= remote_->context_.store.timeout) {
        throw;
      }
      return Poll::busy;
    }
  }

  std::shared_ptr<Remote> remote_;
  std::unique_ptr<Lease> lease_;
  bool is_waiting_ = false;
  /// When the first of the polls that have had no answer began.
  std::optional<os::Duration> asking_since_;
};

std::unique_ptr<lease::Lease> Remote::request_lease(const Digest& key) {
  if (!writable_ || is_slow(key)) return nullptr;
  // While uploads fail, others would wait for nothing.
  require_writable(false);
  if (leasing_.take_trial()) leasing_.reopen();
  if (const auto failure = leasing_.failure()) throw Fault(Fault::Kind::refused, *failure);
  const lease::LeaseStore* const leases = guarded(&leasing_, [&] { return store().leases(); });
  if (leases == nullptr) return nullptr;
  return std::make_unique<GuardedLease>(shared_from_this(), leases->request_lease(key));
}

std::optional<std::vector<lease::Holding>> Remote::holdings() {
  require_readable();
  return guarded(nullptr, [&] {
    const lease::LeaseStore* const leases = store().leases();
    return leases != nullptr ? leases->holdings() : std::vector<lease::Holding>();
  });
}

}  // namespace hotstart::remote
