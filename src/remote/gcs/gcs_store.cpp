// Google Cloud Storage, through its JSON API.

#include <fmt/core.h>

#include <utility>

#include "base/os/identity.hpp"
#include "remote/bucket/bucket_store.hpp"
#include "remote/gcs/google_chain.hpp"
#include "remote/module/oauth.hpp"
#include "remote/module/stores.hpp"

namespace hotstart::net {
namespace {

constexpr std::string_view kGoogleStorage = "https://storage.googleapis.com";
constexpr os::Duration kGcsListingGrace = std::chrono::seconds(30);
/// Leases and sets are smaller. A larger object is not worth a copy in memory.
constexpr std::size_t kLargestChangingObject = 16 << 20;

/// Google serves a public object from its caches for an hour, unless the object's metadata forbid
/// that. A waiter would see no heartbeat in that time.
std::string with_metadata(const std::string& name, std::string_view bytes,
                          std::string_view boundary) {
  const Json metadata{{"name", name}, {"cacheControl", "no-cache"}};
  return fmt::format(
      "--{0}\r\nContent-Type: application/json; charset=UTF-8\r\n\r\n{1}\r\n"
      "--{0}\r\nContent-Type: application/octet-stream\r\n\r\n{2}\r\n--{0}--\r\n",
      boundary, metadata.dump(), bytes);
}

std::optional<std::string> emulator_for(const settings::Url& url) {
  return url.options.contains("endpoint") ? std::nullopt : os::environment("STORAGE_EMULATOR_HOST");
}

std::string gcs_endpoint(const settings::Url& url) {
  std::string endpoint = emulator_for(url).value_or(url.option("endpoint"));
  if (endpoint.empty()) return std::string(kGoogleStorage);
  if (!is_web_address(endpoint)) endpoint.insert(0, "http://");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint;
}

class GcsBucket final : public Bucket {
 public:
  GcsBucket(const settings::Url& url, os::Duration timeout)
      : name_(url.host),
        prefix_(url.path.empty() ? "" : url.path.substr(1) + '/'),
        endpoint_(gcs_endpoint(url)),
        client_({.timeout = timeout, .use_proxy = !is_loopback(endpoint_)}) {
    // A token serves far more than one bucket, so it is never sent where others could read it.
    if (emulator_for(url) || !is_confidential(endpoint_)) return;
    session_.emplace(
        CredentialSession::Source{"Google credentials", "their token service", timeout,
                                  [timeout] { return find_google_credentials(timeout); }});
  }

  /// Nothing if there is no such object.
  std::optional<Response> ask(std::string_view name, std::string_view query,
                              Request request) const {
    request.url = fmt::format("{}/storage/v1/b/{}/o/{}{}", endpoint_, name_,
                              percent_encode(prefix_ + std::string(name)), query);
    Response response = send(std::move(request), 404);
    return response.ok() ? std::optional(std::move(response)) : std::nullopt;
  }

  /// `generation` is the condition, unless it is empty. The answer may be 412.
  Response upload(std::string_view name, std::string_view bytes,
                  std::string_view generation = {}) const {
    const std::string object = prefix_ + std::string(name);
    const bool has_metadata = bytes.size() <= kLargestChangingObject;
    const std::string query = encode_fields({{"uploadType", has_metadata ? "multipart" : "media"},
                                             {"name", object},
                                             {"ifGenerationMatch", generation},
                                             {"fields", "generation"}});
    const std::string boundary = os::random_name();
    const std::string parts = has_metadata ? with_metadata(object, bytes, boundary) : "";
    return send({.method = "POST",
                 .url = fmt::format("{}/upload/storage/v1/b/{}/o?{}", endpoint_, name_, query),
                 .headers = {has_metadata ? "Content-Type: multipart/related; boundary=" + boundary
                                          : "Content-Type: application/octet-stream"},
                 .body = has_metadata ? std::string_view(parts) : bytes},
                generation.empty() ? 0 : 412);
  }

  [[nodiscard]] std::optional<Object> read(std::string_view name) const override {
    auto found = ask(name, "?alt=media", {});
    if (!found) return std::nullopt;
    return Object{std::move(found->body), found->header("x-goog-generation"),
                  found->header("last-modified")};
  }

  [[nodiscard]] std::optional<std::string> write(std::string_view name, std::string_view text,
                                                 const std::string& version) const override {
    const Response response = upload(name, text, version.empty() ? "0" : version);
    if (!response.ok()) return std::nullopt;
    return text_of(parse_json(response.body), "generation");
  }

  void list(const std::string& start, const Visitor& visit) const override {
    for (std::string token;;) {
      const std::string query = encode_fields({{"prefix", prefix_ + start},
                                               {"fields", "kind,items(name,size),nextPageToken"},
                                               {"pageToken", token}});
      const Json page =
          parse_json(send({.url = fmt::format("{}/storage/v1/b/{}/o?{}", endpoint_, name_, query),
                           .grace = kGcsListingGrace})
                         .body);
      const std::string next = text_of(page, "nextPageToken");
      if (text_of(page, "kind") != "storage#objects" || (!next.empty() && next == token)) {
        throw Fault(Fault::Kind::refused,
                    "cannot list the bucket: the server does not answer as Cloud Storage does");
      }
      for (const Json& item : member_of(page, "items")) {
        const std::string name = text_of(item, "name");
        if (name.starts_with(prefix_)) visit(name.substr(prefix_.size()), number_of(item, "size"));
      }
      if (token = next; token.empty()) return;
    }
  }

  /// Google takes one write a second to a name, which a fleet's probes would exceed.
  [[nodiscard]] bool needs_probe() const override { return endpoint_ != kGoogleStorage; }
  [[nodiscard]] std::string false_version() const override { return "1"; }

 private:
  /// Throws Fault unless the answer is a success, or has the status `tolerated`.
  Response send(Request request, int tolerated = 0) const {
    const auto credentials =
        session_ ? session_->credentials() : std::make_shared<const Credentials>();
    credentials->add_to(request);
    Response response = client_.send(request);
    if (response.ok()) return response;
    // Only the text tells a missing bucket from a missing object.
    if (response.status == 404 &&
        response.body.find("bucket does not exist") != std::string::npos) {
      throw status_fault(request, response, "There is no such bucket");
    }
    if (response.status == tolerated) return response;
    if (response.status == 401 && session_) session_->discard(credentials);
    const bool is_denied = response.status == 401 || response.status == 403;
    const Fault fault = status_fault(
        request, response,
        !is_denied                 ? ""
        : credentials->anonymous() ? "No Google credentials were found, or the endpoint has no TLS"
        : response.status == 401
            ? "The token is refused"
            : "Reading needs roles/storage.objectViewer, and writing roles/storage.objectUser");
    const bool has_expired = response.status == 401 && !credentials->anonymous();
    throw fault.as(has_expired ? Fault::Kind::transient : fault.kind());
  }

  std::string name_;
  std::string prefix_;
  std::string endpoint_;
  HttpClient client_;
  std::optional<CredentialSession> session_;
};

class GcsStore final : public BucketStore {
 public:
  GcsStore(const std::shared_ptr<const GcsBucket>& bucket, const remote::StoreOptions& options)
      : BucketStore(bucket, options), bucket_(bucket) {}

  bool get(const Digest& key, const Sink& sink) override {
    return bucket_->ask(object_name(key), "?alt=media", {.sink = sink}).has_value();
  }

  bool contains(const Digest& key) override {
    return bucket_->ask(object_name(key), "?fields=generation", {}).has_value();
  }

  void put(const Digest& key, std::string_view parcel) override {
    bucket_->upload(object_name(key), parcel);
  }

  void remove(const Digest& key) override {
    bucket_->ask(object_name(key), "", {.method = "DELETE"});
  }

 private:
  std::shared_ptr<const GcsBucket> bucket_;
};

}  // namespace

std::unique_ptr<remote::Store> open_gcs_store(const settings::Url& url,
                                              const remote::StoreOptions& options) {
  return std::make_unique<GcsStore>(std::make_shared<const GcsBucket>(url, options.timeout),
                                    options);
}

}  // namespace hotstart::net
