#include <fmt/core.h>

#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "remote/module/http_client.hpp"
#include "remote/module/object_name.hpp"
#include "remote/module/stores.hpp"
#include "remote/module/token_file.hpp"

namespace hotstart::net {
namespace {

/// A web server that takes PUT. It holds no leases, since such servers ignore conditions on writes.
class HttpStore final : public remote::Store {
 public:
  HttpStore(const settings::Url& url, const remote::StoreOptions& options)
      : client_({.timeout = options.timeout}),
        base_(fmt::format("{}://{}{}{}/", url.tls ? "https" : "http", url.host,
                          url.port != 0 ? fmt::format(":{}", url.port) : "",
                          percent_encode(url.path, "/:@+,="))),
        is_bazel_(url.option("layout") == "bazel"),
        token_(url.option("token")),
        token_file_(url.option("token_file")) {
    if (!url.user.empty() || !url.password.empty()) login_ = Login{url.user, url.password};
  }

  bool get(const Digest& key, const Sink& sink) override {
    Request request = request_for("GET", key);
    request.sink = sink;
    return find(request);
  }

  bool contains(const Digest& key) override { return find(request_for("HEAD", key)); }

  void put(const Digest& key, std::string_view parcel) override {
    Request request = request_for("PUT", key);
    request.headers = {"Content-Type: application/octet-stream"};
    request.body = parcel;
    if (const Response response = client_.send(request); !response.ok()) fail(request, response);
  }

  void remove(const Digest& key) override {
    if (is_bazel_) return;
    const Request request = request_for("DELETE", key);
    const Response response = client_.send(request);
    const bool cannot_remove = response.status == 405 || response.status == 501;
    if (!response.ok() && !is_absent(response) && !cannot_remove) fail(request, response);
  }

 private:
  static bool is_absent(const Response& response) {
    return response.status == 404 || response.status == 410;
  }

  [[nodiscard]] Request request_for(std::string_view method, const Digest& key) const {
    std::string name = object_name(key);
    // That server takes nothing but a digest, so the format's version is hashed in.
    if (is_bazel_) name = "ac/" + wire::hex(wire::bytes_of(Sha256::of("hotstart/" + name)));
    Request request{.method = method, .url = base_ + name};
    // The file is read each time, as such tokens are rotated.
    const std::string token = token_file_.empty() ? token_ : read_token_file(token_file_);
    if (token.empty()) {
      request.login = login_;
    } else {
      request.secret_headers = {"Authorization: Bearer " + token};
    }
    return request;
  }

  [[nodiscard]] bool find(const Request& request) const {
    const Response response = client_.send(request);
    if (!response.ok() && !is_absent(response)) fail(request, response);
    return response.ok();
  }

  [[nodiscard]] std::string_view advice(const Request& request, int status) const {
    if (status == 401 || status == 403) return "Check the URL's password, token or token_file";
    if (status / 100 == 3) return "Name the address that it redirects to";
    if (request.method != "PUT") return {};
    if (is_bazel_) return status == 400 ? "bazel-remote needs --disable_http_ac_validation" : "";
    if (status == 405) return "nginx needs `dav_methods PUT DELETE`; or add ?readonly";
    if (status == 409 || status == 500) return "nginx needs `create_full_put_path on`";
    return status == 413 ? "nginx needs `client_max_body_size 0`" : "";
  }

  [[noreturn]] void fail(const Request& request, const Response& response) const {
    throw status_fault(request, response, advice(request, response.status));
  }

  HttpClient client_;
  std::string base_;
  bool is_bazel_;
  std::string token_;
  std::string token_file_;
  std::optional<Login> login_;
};

}  // namespace

std::unique_ptr<remote::Store> open_http_store(const settings::Url& url,
                                               const remote::StoreOptions& options) {
  return std::make_unique<HttpStore>(url, options);
}

}  // namespace hotstart::net
