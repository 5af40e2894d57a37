#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <mutex>
#include <optional>
#include <set>

#include "base/os/identity.hpp"
#include "core/settings/units.hpp"
#include "remote/hub/hub_address.hpp"
#include "remote/hub/hub_token.hpp"
#include "remote/module/stores.hpp"
#include "remote/packed/packed_store.hpp"

namespace hotstart::net {
namespace {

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

/// The `t` of a header such as `RateLimit: "resolvers";r=0;t=42`, or 0.
std::uint32_t seconds_to_reset(std::string_view header) {
  std::uint32_t seconds = 0;
  if (const std::size_t at = header.find("t="); at != std::string_view::npos) {
    std::from_chars(header.data() + at + 2, header.data() + header.size(), seconds);
  }
  return std::min(seconds, kLongestRateLimitSeconds);
}

/// A repository of the Hugging Face Hub.
class HubStore final : public PackedStore {
 public:
  HubStore(const remote::HubAddress& address, const remote::StoreOptions& options)
      : PackedStore({.timeout = options.timeout}),
        base_(fmt::format("{}/{}{}/resolve/{}/", hub_endpoint(),
                          address.is_dataset ? "datasets/" : "", address.repository,
                          percent_encode(address.revision))),
        offline_(is_switched_on("HF_HUB_OFFLINE")),
        warn_(options.warn) {
    const bool only_reads = options.file_mode == 0;
    if (!only_reads || !is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
      token_.emplace(hub_endpoint(), options);
    }
  }

 private:
  bool may_ask() override {
    if (offline_) warn_("it is not asked, since HF_HUB_OFFLINE is set");
    return !offline_;
  }

  SnapshotPtr fetch_snapshot() override {
    if (offline_) throw Fault(Fault::Kind::refused, "HF_HUB_OFFLINE is set");
    const auto fresh = std::make_shared<Snapshot>();
    std::string bytes;
    const auto note_commit = [&](const Response& response, const std::string& /*target*/) {
      if (fresh->commit.empty()) fresh->commit = response.header("x-repo-commit");
    };
    Request request;
    request.on_redirect = note_commit;
    request.sink = [&](std::string_view part) { add_to_index(bytes, part); };
    const Response response = resolve(request, remote::HubAddress::kIndexPath);
    note_commit(response, {});
    try {
      if (response.ok()) fresh->index = remote::PackIndex::parse(bytes);
    } catch (const wire::Malformed& damage) {
      throw Fault(Fault::Kind::refused,
                  fmt::format("{} is damaged: {}. Restore it from the repository's history, or "
                              "delete it and push again",
                              remote::HubAddress::kIndexPath, damage.what()));
    }
    return fresh;
  }

  // Asked for a range, the Hub signs an address for that range alone. So it is first asked for
  // the whole pack's, which serves them all.
  Range ask_for_range(Request& request, const PackName& pack, const Snapshot& /*any*/) override {
    const std::string path = remote::HubAddress::path_of(pack);
    if (!is_direct(pack)) {
      Request whole{.method = "HEAD", .stays = true};
      const Response found = resolve(whole, path);
      if (found.status == 404) return {false, found.header("x-repo-commit")};
      if (!found.elsewhere.empty()) {
        Request there = request;
        there.url = found.elsewhere;
        there.on_redirect = {};
        const Response response = client().send(there);
        if (response.ok() || response.status == kPastTheEnd) {
          request.url = whole.url;
          request.on_redirect(found, found.elsewhere);
          return {};
        }
        if (response.status != 403) throw status_fault(there, response);
      }
      const std::lock_guard lock(direct_mutex_);
      direct_.insert(pack);
    }
    const Response response = resolve(request, path);
    return {response.ok() || response.status == kPastTheEnd, response.header("x-repo-commit")};
  }

  [[nodiscard]] bool is_direct(const PackName& pack) {
    const std::lock_guard lock(direct_mutex_);
    return direct_.contains(pack);
  }

  /// Asks the Hub for a file. Returns unless the failure is the repository's and not the file's.
  Response resolve(Request& request, std::string_view path) {
    if (os::monotonic_now() < limited_until_.load()) throw rate_limited();
    request.url = base_ + std::string(path);
    const std::string token = token_ ? token_->get(client()) : "";
    has_token_ = !token.empty();
    if (!token.empty()) request.secret_headers = {"Authorization: Bearer " + token};
    Response response = client().send(request);
    const std::string code = response.header("x-error-code");
    const bool lacks_head =
        request.method == "HEAD" && (response.status == 405 || response.status == 501);
    if (response.ok() || lacks_head || !response.elsewhere.empty() || code == "EntryNotFound" ||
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
                        !has_token_ ? ". It is higher with a token in HF_TOKEN" : "")};
  }

  [[nodiscard]] std::string advice(int status, std::string_view code) const {
    const std::string_view login =
        !has_token_ ? "set HF_TOKEN, or run `hf auth login`" : "check that the token may read it";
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

  std::string base_;
  bool offline_;
  std::function<void(std::string_view)> warn_;
  std::optional<HubToken> token_;
  std::atomic<bool> has_token_{false};
  std::atomic<os::Duration> limited_until_{os::Duration::min()};

  detail::Mutex direct_mutex_;
  /// The packs that the server gave no such address for, as a mirror may not.
  std::set<PackName> direct_;
};

}  // namespace

std::unique_ptr<remote::Store> open_hub_store(const settings::Url& url,
                                              const remote::StoreOptions& options) {
  return std::make_unique<HubStore>(remote::HubAddress(url), options);
}

}  // namespace hotstart::net
