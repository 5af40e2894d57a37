#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <future>
#include <map>
#include <mutex>
#include <utility>

#include "base/encoding/wire.hpp"
#include "base/os/file.hpp"
#include "base/os/fork.hpp"
#include "base/os/identity.hpp"
#include "core/settings/settings_file.hpp"
#include "core/settings/units.hpp"
#include "hotstart/detail/mutex.hpp"
#include "remote/hub/hub_repository.hpp"
#include "remote/module/http_client.hpp"
#include "remote/module/stores.hpp"
#include "remote/module/waiting.hpp"

namespace hotstart::net {
namespace {

/// A miss reads the index again once it is this old.
constexpr os::Duration kHubIndexLifetime = std::chrono::minutes(5);
constexpr std::uint32_t kLongestRateLimitSeconds = 3600;

bool is_switched_on(const char* variable) {
  return settings::parse_switch(os::environment(variable).value_or("")).value_or(false);
}

std::string hub_endpoint() {
  std::string endpoint = os::environment("HF_ENDPOINT").value_or("https://huggingface.co");
  if (!is_web_address(endpoint)) {
    throw Fault(Fault::Kind::refused, "HF_ENDPOINT does not start with http:// or https://");
  }
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint;
}

/// From where huggingface_hub looks, in its order. Empty if there is none.
std::string hub_token() {
  for (const char* const variable : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (const auto token = os::environment(variable)) return std::string(settings::trim(*token));
  }
  std::string path = os::environment("XDG_CACHE_HOME").value_or("~/.cache") + "/huggingface";
  path = os::environment("HF_HOME").value_or(path) + "/token";
  path = os::environment("HF_TOKEN_PATH").value_or(path);
  std::string token;
  // A public repository needs none, and for any other the Hub's refusal says what to do.
  os::attempt([&] {
    token = settings::trim(os::read_file(settings::resolve_path(path), 4096).value_or(""));
  });
  return token;
}

/// The `t` of a header such as `RateLimit: "resolvers";r=0;t=42`, or 0.
std::uint32_t seconds_to_reset(std::string_view header) {
  std::uint32_t seconds = 0;
  if (const std::size_t at = header.find("t="); at != std::string_view::npos) {
    std::from_chars(header.data() + at + 2, header.data() + header.size(), seconds);
  }
  return std::min(seconds, kLongestRateLimitSeconds);
}

/// A repository of the Hugging Face Hub. It reads the index once, and then each parcel as a range
/// of its pack, straight from where the Hub last redirected to. So a process costs the Hub's rate
/// limit about one request for each pack, however many entries it reads.
class HubStore final : public remote::HubRepository {
 public:
  HubStore(const remote::HubAddress& address, const remote::StoreOptions& options)
      : client_({.timeout = options.timeout}),
        base_(fmt::format("{}/{}{}/resolve/{}/", hub_endpoint(),
                          address.is_dataset ? "datasets/" : "", address.repository,
                          percent_encode(address.revision))),
        offline_(is_switched_on("HF_HUB_OFFLINE")),
        warn_(options.warn) {
    const bool only_reads = options.file_mode == 0;
    if (!only_reads || !is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) token_ = hub_token();
  }

  bool get(const Digest& key, const Sink& sink) override {
    const auto index = index_for(key);
    const Row* row = index ? index->index.find(key) : nullptr;
    if (row == nullptr) return false;
    const Range range = read_range_or_refresh(*row, sink);
    if (range.found) return true;
    // The pack is gone. If the repository has moved on, it may have been filled afresh.
    const bool moved_on = range.commit.empty() ? is_due() : range.commit != index->commit;
    if (!moved_on) return false;
    const auto fresh = newer_than(index);
    row = fresh->index.find(key);
    return row != nullptr && read_range_or_refresh(*row, sink).found;
  }

  bool contains(const Digest& key) override {
    const auto index = index_for(key);
    return index && index->index.find(key) != nullptr;
  }

  void put(const Digest& /*key*/, std::string_view /*parcel*/) override {
    throw Fault(Fault::Kind::refused, "only `hotstart push` writes to the Hub");
  }
  void remove(const Digest& /*key*/) override {}

  std::optional<std::vector<Digest>> list() override {
    if (offline_) throw Fault(Fault::Kind::refused, "HF_HUB_OFFLINE is set");
    const auto current = read_index();
    std::vector<Digest> keys;
    for (const Row& row : current->index.rows()) keys.push_back(row.extent.key);
    return keys;
  }

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override {
    const std::lock_guard lock(mutex_);
    return snapshot_;
  }

 private:
  using Row = remote::HubIndex::Row;

  using SnapshotPtr = std::shared_ptr<const Snapshot>;

  struct Range {
    bool found = true;
    /// The commit that lacks the pack, if the server says.
    std::string commit{};
  };

  [[nodiscard]] bool is_due() const { return os::monotonic_now() >= index_expiry_.load(); }

  /// Null if the Hub must not be asked.
  SnapshotPtr index_for(const Digest& key) {
    if (offline_) {
      warn_("it is not asked, since HF_HUB_OFFLINE is set");
      return nullptr;
    }
    auto current = snapshot();
    if (!current || (current->index.find(key) == nullptr && is_due())) {
      current = newer_than(current);
    }
    return current;
  }

  /// Threads that ask together share one download, and its failure.
  SnapshotPtr newer_than(const SnapshotPtr& stale) {
    std::packaged_task<SnapshotPtr()> task([this] { return read_index(); });
    std::unique_lock lock(mutex_);
    if (snapshot_ != stale) return snapshot_;
    const bool leads =
        std::exchange(download_generation_, os::fork_generation()) != os::fork_generation() ||
        !download_.valid() || download_.wait_for(os::Duration::zero()) == std::future_status::ready;
    if (leads) download_ = task.get_future();
    const std::shared_future<SnapshotPtr> download = download_;
    lock.unlock();
    if (leads) task();
    while (download.wait_for(kWaitSlice) != std::future_status::ready) check_interruption.load()();
    return download.get();
  }

  SnapshotPtr read_index() {
    const auto fresh = std::make_shared<Snapshot>();
    std::string bytes;
    const auto note_commit = [&](const Response& response, const std::string& /*target*/) {
      if (fresh->commit.empty()) fresh->commit = response.header("x-repo-commit");
    };
    Request request;
    request.on_redirect = note_commit;
    request.sink = [&](std::string_view part) {
      if (bytes.append(part).size() <= remote::HubIndex::kLargest) return;
      throw Fault(Fault::Kind::refused, "its index is too large");
    };
    const Response response = resolve(request, remote::HubIndex::kPath);
    note_commit(response, {});
    try {
      if (response.ok()) fresh->index = remote::HubIndex::parse(bytes);
    } catch (const wire::Malformed& damage) {
      throw Fault(Fault::Kind::refused,
                  fmt::format("{} is damaged: {}. Restore it from the repository's history, or "
                              "delete it and push again",
                              remote::HubIndex::kPath, damage.what()));
    }
    const std::lock_guard lock(mutex_);
    index_expiry_ = os::monotonic_now() + kHubIndexLifetime;
    return snapshot_ = fresh;
  }

  Range read_range_or_refresh(const Row& row, const Sink& sink) {
    try {
      return read_range(row, sink);
    } catch (const Fault&) {
      // So that the question whether it is back is put to the server, and not to the index.
      index_expiry_ = os::Duration::min();
      remember(row.pack, {});  // The Hub may know another address by now.
      throw;
    }
  }

  Range read_range(const Row& row, const Sink& sink) {
    if (row.extent.size == 0) return {};  // An empty parcel, which is damage.
    Request request;
    request.headers = {fmt::format("Range: bytes={}-{}", row.extent.offset,
                                   row.extent.offset + row.extent.size - 1)};
    request.sink = std::cref(sink);
    request.needs_range = true;
    if (request.url = shortcut(row.pack); !request.url.empty()) {
      if (client_.send(request).ok()) return {};
      remember(row.pack, {});  // Such an address is signed, and expires.
    }
    std::string last_target;
    request.on_redirect = [&](const Response&, const std::string& target) { last_target = target; };
    const Response response = resolve(request, remote::HubIndex::path_of(row.pack));
    if (response.ok() && !last_target.empty() && origin_of(last_target) != origin_of(base_)) {
      remember(row.pack, std::move(last_target));
    }
    return {response.ok() || response.status == kPastTheEnd, response.header("x-repo-commit")};
  }

  /// Asks the Hub for a file. Returns unless the failure is the repository's and not the file's.
  Response resolve(Request& request, std::string_view path) {
    if (os::monotonic_now() < limited_until_.load()) throw rate_limited();
    request.url = base_ + std::string(path);
    if (!token_.empty()) request.secret_headers = {"Authorization: Bearer " + token_};
    Response response = client_.send(request);
    const std::string code = response.header("x-error-code");
    if (response.ok() || code == "EntryNotFound" ||
        (response.status == kPastTheEnd && !request.headers.empty())) {
      return response;
    }
    const std::uint32_t seconds = seconds_to_reset(response.header("ratelimit"));
    if (response.status == 429 && seconds > 0) {
      limited_until_ = os::monotonic_now() + std::chrono::seconds(seconds);
      throw rate_limited();
    }
    throw status_fault(request, response, advice(response.status, code));
  }

  [[nodiscard]] Fault rate_limited() const {
    const auto left =
        std::chrono::ceil<std::chrono::seconds>(limited_until_.load() - os::monotonic_now());
    return {Fault::Kind::unreachable,
            fmt::format("the Hub's rate limit is used up for the next {} s{}", left.count(),
                        token_.empty() ? ". It is higher with a token in HF_TOKEN" : "")};
  }

  [[nodiscard]] std::string advice(int status, std::string_view code) const {
    const std::string_view login = token_.empty() ? "set HF_TOKEN, or run `hf auth login`"
                                                  : "check that the token may read it";
    if (code == "RevisionNotFound") return "The repository has no such branch, tag or commit";
    if (code == "GatedRepo") {
      return fmt::format("The repository is gated: accept its terms on the Hub, and {}", login);
    }
    if (code == "RepoNotFound" || status == 401 || status == 403) {
      return fmt::format("The repository does not exist, or is private: check its name, and {}",
                         login);
    }
    return {};
  }

  [[nodiscard]] std::string shortcut(const remote::HubIndex::PackName& pack) const {
    const std::lock_guard lock(mutex_);
    const auto found = shortcuts_.find(pack);
    return found != shortcuts_.end() ? found->second : std::string();
  }

  void remember(const remote::HubIndex::PackName& pack, std::string address) {
    const std::lock_guard lock(mutex_);
    shortcuts_[pack] = std::move(address);
  }

  /// The pack is shorter than the index says, which the caller sees as an empty parcel.
  static constexpr int kPastTheEnd = 416;

  HttpClient client_;
  std::string base_;
  std::string token_;
  bool offline_;
  std::function<void(std::string_view)> warn_;
  std::atomic<os::Duration> index_expiry_{os::Duration::min()};
  std::atomic<os::Duration> limited_until_{os::Duration::min()};

  mutable detail::Mutex mutex_;
  SnapshotPtr snapshot_;
  /// The latest, and the fork generation whose thread makes it.
  std::shared_future<SnapshotPtr> download_;
  std::uint64_t download_generation_ = 0;
  std::map<remote::HubIndex::PackName, std::string> shortcuts_;
};

}  // namespace

std::unique_ptr<remote::Store> open_hub_store(const settings::Url& url,
                                              const remote::StoreOptions& options) {
  return std::make_unique<HubStore>(remote::HubAddress(url), options);
}

}  // namespace hotstart::net
