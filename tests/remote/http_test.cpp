#include <fmt/core.h>

#include <map>

#include "base/encoding/sha256.hpp"
#include "base/os/process.hpp"
#include "remote/web_fixture.hpp"

namespace hotstart::test {
namespace {

using namespace std::chrono_literals;

class Http : public WebTest {
 protected:
  std::string on_nginx(const char* path, const char* login = "") {
    return fmt::format("http://{}127.0.0.1:{}{}", login, use("nginx").port(), path);
  }
};

TEST_F(Http, AParcelIsAFileBelowTheFormatsVersion) {
  open(on_nginx("/a%20b%3F%23"))->put(key, "parcel");
  EXPECT_EQ(read_file(use("nginx").directory() / "data/a b?#" / name), "parcel");
}

TEST_F(Http, BasicAuthentication) {
  const auto store = open(on_nginx("/basic", "user:open%2Fsesame@"));
  store->put(key, "parcel");
  EXPECT_EQ(fetch(*store, key), "parcel");
  EXPECT_TRUE(says(get_fault(*open(on_nginx("/basic", "user:sesame@"))), Kind::refused, "401"));
}

TEST_F(Http, ABearerTokenIsInTheUrlOrInAFileThatMayChange) {
  open(on_nginx("/bearer?token=open-sesame"))->put(key, "parcel");
  const auto store = open(on_nginx("/bearer?token_file=") + (directory / "token").native());
  EXPECT_TRUE(says(get_fault(*store), Kind::refused, "No such file"));
  write_file(directory / "token", "old-sesame\n");
  EXPECT_TRUE(says(get_fault(*store), Kind::refused, "401"));
  write_file(directory / "token", "open-sesame\nX-Other: header");
  EXPECT_TRUE(says(get_fault(*store), Kind::refused, "line break"));
  write_file(directory / "token", "open-sesame\n");
  EXPECT_EQ(fetch(*store, key), "parcel");
}

TEST_F(Http, AMisconfiguredNginxIsToldWhatItLacks) {
  EXPECT_TRUE(
      says(put_fault(*open(on_nginx("/small")), 2 << 20), Kind::too_large, "client_max_body_size"));
  const auto fixed = open(on_nginx("/static"));
  EXPECT_TRUE(says(put_fault(*fixed), Kind::refused, "dav_methods"));
  EXPECT_NO_THROW(fixed->remove(key));
}

TEST_F(Http, TlsNeedsATrustedCertificateForThatHost) {
  const Server& server = use("nginx_tls");
  open(server.url())->put(key, "parcel");
  const auto misnamed = open(fmt::format("https://localhost:{}/cache", server.port()));
  EXPECT_TRUE(says(get_fault(*misnamed), Kind::refused, "host name"));
  set("SSL_CERT_FILE", std::nullopt);
  EXPECT_TRUE(says(get_fault(*open(server.url())), Kind::refused, "SSL_CERT_FILE"));

  write_file(directory / "ours.pem", read_file(server.directory() / "certificate.pem"));
  ASSERT_EQ(os::run({{"openssl", "rehash", directory.path()}}).status, 0);
  set("SSL_CERT_DIR", directory.path());
  EXPECT_EQ(fetch(*open(server.url()), key), "parcel");
}

TEST_F(Http, TheBazelLayoutIsADigestBelowAcAndNeverDeletes) {
  std::map<std::string, std::string> kept;
  const MockServer bazel([&](const Asked& asked) {
    if (asked.method == "PUT") kept[asked.target] = asked.body;
    return kept.contains(asked.target) ? Reply{200, kept[asked.target]} : Reply{404};
  });
  const auto store = open(bazel.url() + "/team?layout=bazel");
  EXPECT_FALSE(store->contains(key));
  store->put(key, "parcel");
  store->remove(key);
  EXPECT_EQ(fetch(*store, key), "parcel");
  const auto requests = bazel.requests();
  ASSERT_EQ(requests.size(), 3);
  EXPECT_EQ(requests[1].target,
            "/team/ac/" + wire::hex(wire::bytes_of(Sha256::of("hotstart/" + name))));
  EXPECT_EQ(requests[1].header("content-length"), "6");
}

TEST_F(Http, AnErrorPageIsNeverTakenForAParcel) {
  for (const auto& [status, kind] : std::map<int, Kind>{{403, Kind::refused},
                                                        {409, Kind::transient},
                                                        {429, Kind::transient},
                                                        {503, Kind::transient},
                                                        {507, Kind::refused}}) {
    const MockServer server(always({status, "sesame" + std::string(1 << 20, ' ')}));
    const auto store = open(server.url());
    const auto fault =
        fault_of([&] { store->get(key, [](std::string_view) { ADD_FAILURE() << "a body"; }); });
    EXPECT_TRUE(says(fault, kind, fmt::format("status {}", status)));
    EXPECT_TRUE(says(put_fault(*store), kind, fmt::format("status {}", status)));
  }
}

TEST_F(Http, EveryKindOfStorePassesOnHowLongItsServerWantsToBeLeftAlone) {
  set("AWS_ACCESS_KEY_ID", "id");
  set("AWS_SECRET_ACCESS_KEY", "sesame");
  set("NO_GCE_CHECK", "true");
  set("GOOGLE_APPLICATION_CREDENTIALS", std::nullopt);
  set("CLOUDSDK_CONFIG", directory.path());
  for (const auto& [wish, seconds] :
       std::map<std::string, int>{{"7", 7},
                                  {"Sun, 06 Nov 1994 08:50:07 GMT", 30},
                                  {"Sun, 06 Nov 1994 08:00:00 GMT", 0},
                                  {"18446744073709551615", 3600},
                                  {"soon", 0}}) {
    const MockServer server(
        always({429, "", {"Date: Sun, 06 Nov 1994 08:49:37 GMT", "Retry-After: " + wish}}));
    for (const std::string& url :
         {server.url(), "s3://bucket?endpoint=" + server.url(),
          "gs://bucket?endpoint=" + server.url(), "oci" + server.url().substr(4) + "/team"}) {
      EXPECT_EQ(get_fault(*open(url)).retry_after().count(), seconds) << url << ' ' << wish;
    }
  }
}

TEST_F(Http, ASecretFollowsARedirectOnlyWithinItsServer) {
  const MockServer other(always({200, "parcel"}));
  const MockServer first([&](const Asked& asked) {
    return Reply{302, "moved", {"Location: " + (asked.target == "/next" ? other.url() : "/next")}};
  });
  set("AWS_ACCESS_KEY_ID", "id");
  set("AWS_SECRET_ACCESS_KEY", "sesame");
  set("AWS_SESSION_TOKEN", "sesame");
  for (const std::string& url :
       {first.url() + "?token=sesame", first.url().insert(7, "user:sesame@"),
        "s3://bucket?endpoint=" + first.url()}) {
    EXPECT_EQ(fetch(*open(url), key), "parcel");
    EXPECT_NE(first.requests().back().header("authorization"), "");
    const Asked arrived = other.requests().back();
    EXPECT_EQ(arrived.header("authorization") + arrived.header("x-amz-security-token"), "");
  }
}

TEST_F(Http, AnUploadIsNotRedirectedToAnotherServer) {
  const MockServer other(always({}));
  const MockServer first(always({307, "", {"Location: " + other.url()}}));
  EXPECT_TRUE(says(put_fault(*open(first.url())), Kind::refused, "redirects"));
  EXPECT_TRUE(other.requests().empty());
}

TEST_F(Http, ARedirectMayNotLoopOrLeaveTlsOrNameAFile) {
  const MockServer loop(always({302, "", {"Location: /again?signature=sesame"}}));
  EXPECT_TRUE(says(get_fault(*open(loop.url())), Kind::refused, "Too many redirects"));
  const auto downgraded = open(use("nginx_tls").url() + "/plain");
  EXPECT_TRUE(says(get_fault(*downgraded), Kind::refused, "without TLS"));
  const std::string file = write_file(directory / "file", "parcel");
  const MockServer local(always({302, "", {"Location: file://" + file}}));
  EXPECT_TRUE(says(get_fault(*open(local.url())), Kind::refused, "file"));
}

TEST_F(Http, TheUsualVariablesChooseAProxy) {
  const MockServer origin(always({200, "direct"}));
  const MockServer proxy(always({200, "by proxy"}));
  set("http_proxy", proxy.url());
  EXPECT_EQ(fetch(*open(origin.url()), key), "by proxy");
  EXPECT_EQ(proxy.requests().at(0).target, origin.url() + '/' + name);
  set("http_proxy", "http://user:sesame@127.0.0.1:port");
  EXPECT_TRUE(says(get_fault(*open(origin.url())), Kind::unreachable, "proxy"));
  set("no_proxy", "127.0.0.1");
  EXPECT_EQ(fetch(*open(origin.url()), key), "direct");
}

TEST_F(Http, TheTimeoutEndsAStallButNotASlowDownload) {
  options.timeout = 1s;
  const Listener slow([](const os::Fd& socket) {
    receive_some(socket);
    send_all(socket, "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n");
    for (int i = 0; i < 15; ++i) {
      os::sleep_for(100ms);
      send_all(socket, "x");
    }
    receive_some(socket);
  });
  std::string received;
  const auto store = open(fmt::format("http://127.0.0.1:{}", slow.port()));
  const auto fault =
      fault_of([&] { store->get(key, [&](std::string_view bytes) { received += bytes; }); });
  EXPECT_TRUE(says(fault, Kind::unreachable, "no answer for 1000 ms"));
  EXPECT_EQ(received.size(), 15);
}

TEST_F(Http, AnUploadThatDrainsSlowlyFromTheKernelIsMakingProgress) {
  options.timeout = 1s;
  const Listener slow([](const os::Fd& socket) {
    for (std::string bytes = "-"; !bytes.empty() && !bytes.ends_with('$');) {
      bytes = receive_some(socket);
      os::sleep_for(100ms * bytes.size() / (64 << 10));
    }
    send_all(socket, "HTTP/1.1 204 Kept\r\n\r\n");
  });
  const auto store = open(fmt::format("http://127.0.0.1:{}", slow.port()));
  EXPECT_NO_THROW(store->put(key, std::string(1'000'000, 'x') + '$'));
}

}  // namespace
}  // namespace hotstart::test
