#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <thread>

#include "remote/s3/aws_profile.hpp"
#include "remote/web_fixture.hpp"

namespace hotstart::test {
namespace {

using Poll = lease::Lease::Poll;

class S3 : public WebTest {
 protected:
  S3() {
    set("AWS_ACCESS_KEY_ID", "id");
    set("AWS_SECRET_ACCESS_KEY", "sesame");
  }

  std::string on(const std::string& kind, const std::string& place) {
    return fmt::format("s3://{}?endpoint=http://127.0.0.1:{}", place, use(kind).port());
  }
};

TEST_F(S3, Addresses) {
  EXPECT_EQ(net::bucket_url({}, "b-1", "eu-west-1"), "https://b-1.s3.eu-west-1.amazonaws.com/");
  EXPECT_EQ(net::bucket_url({}, "a.b", "cn-north-1"),
            "https://s3.cn-north-1.amazonaws.com.cn/a.b/");
  EXPECT_EQ(net::bucket_url({"https://host/gateway/"}, "b", "auto"), "https://host/gateway/b/");
}

// Nothing is sent to these.
TEST_F(S3, AwsSettingsChooseTheAddresses) {
  const auto addresses = [&](const std::string& config, const char* region,
                             const char* bucket = "b") {
    set("AWS_CONFIG_FILE", write_file(directory / "config", "[default]\n" + config));
    const net::AwsProfile profile("");
    return net::bucket_url(profile.route("s3", "AWS_ENDPOINT_URL_S3"), bucket, region) + ' ' +
           net::sts_url(profile.route("sts", "AWS_ENDPOINT_URL_STS"), region);
  };
  EXPECT_EQ(addresses("", "eusc-de-east-1"),
            "https://b.s3.eusc-de-east-1.amazonaws.eu/ https://sts.eusc-de-east-1.amazonaws.eu");
  EXPECT_EQ(addresses("s3 =\n addressing_style = path", "us-isob-east-1"),
            "https://s3.us-isob-east-1.sc2s.sgov.gov/b/ https://sts.us-isob-east-1.sc2s.sgov.gov");
  EXPECT_EQ(
      addresses("use_fips_endpoint = true", "us-gov-west-1"),
      "https://b.s3-fips.us-gov-west-1.amazonaws.com/ https://sts.us-gov-west-1.amazonaws.com");
  EXPECT_EQ(addresses("s3 =\n use_dualstack_endpoint = true", "r"),
            "https://b.s3.dualstack.r.amazonaws.com/ https://sts.r.amazonaws.com");

  const std::string services =
      "endpoint_url = https://all\nservices = ours\ns3 =\n addressing_style = virtual\n"
      "[services ours]\ns3 =\n  endpoint_url = https://store:9/x\n";
  EXPECT_EQ(addresses(services, "r"), "https://b.store:9/x/ https://all");
  set("AWS_ENDPOINT_URL", "http://127.0.0.1");
  EXPECT_EQ(addresses(services, "r"), "http://127.0.0.1/b/ http://127.0.0.1");
  EXPECT_TRUE(says(fault_of([&] { addresses("services = absent", "r"); }), Kind::refused,
                   "[services absent]"));

  set("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true");
  set("AWS_USE_FIPS_ENDPOINT", "true");
  set("AWS_USE_DUALSTACK_ENDPOINT", "true");
  EXPECT_EQ(addresses(services, "r", "b--usw2-az1--x-s3"),
            "https://b--usw2-az1--x-s3.s3express-fips-usw2-az1.dualstack.r.amazonaws.com/ "
            "https://sts-fips.r.api.aws");
}

/// libcurl takes every name below `localhost` for this machine, and asks no name server.
std::string by_name(const MockServer& server) {
  return "http://localhost" + server.url().substr(server.url().rfind(':'));
}

TEST_F(S3, AServerThatWantsTheBucketInItsNameIsAskedThatWay) {
  const MockServer server([&](const Asked& asked) {
    const bool is_right = asked.header("host").starts_with("bucket.") && asked.target == '/' + name;
    return is_right ? Reply{200, "parcel"} : s3_error(400, "PathStyleRequestNotAllowed");
  });
  const std::string url = "s3://bucket?endpoint=" + by_name(server);
  EXPECT_EQ(fetch(*open(url + "&addressing=virtual"), key), "parcel");
  EXPECT_EQ(server.requests().size(), 1);
  const auto store = open(url);
  EXPECT_TRUE(store->contains(key));
  store->put(key, "parcel");
  EXPECT_EQ(server.requests().size(), 5);
  EXPECT_TRUE(says(get_fault(*open(url + "&addressing=path")), Kind::refused, "PathStyle"));
}

TEST_F(S3, AnExpressBucketIsAskedWithASessionThatIsReplacedWhenItEnds) {
  set("AWS_SESSION_TOKEN", "usual");
  std::atomic<int> session = 1;
  const MockServer server([&](const Asked& asked) {
    EXPECT_TRUE(asked.header("host").starts_with("b--usw2-az1--x-s3.localhost"));
    EXPECT_TRUE(has(asked.header("authorization"), "/us-west-2/s3express/aws4_request"));
    const bool creates = asked.target == "/?session=";
    EXPECT_TRUE(has(asked.header("authorization"), creates ? "=id/" : "=brief/"));
    EXPECT_EQ(asked.header("x-amz-security-token"), creates ? "usual" : "");
    if (creates) {
      return Reply{
          200,
          fmt::format(
              "<CreateSessionResult><Credentials><SessionToken>{}</SessionToken>"
              "<SecretAccessKey>sesame</SecretAccessKey><AccessKeyId>brief</AccessKeyId>"
              "<Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></CreateSessionResult>",
              session.load())};
    }
    const bool is_current = asked.header("x-amz-s3session-token") == std::to_string(session);
    return is_current ? Reply{200, "parcel"} : s3_error(400, "ExpiredToken");
  });
  const auto store = open("s3://b--usw2-az1--x-s3?region=us-west-2&endpoint=" + by_name(server));
  store->put(key, "parcel");
  EXPECT_EQ(fetch(*store, key), "parcel");
  EXPECT_EQ(server.requests().size(), 3);
  ++session;
  EXPECT_TRUE(says(get_fault(*store), Kind::transient, "ExpiredToken"));
  EXPECT_EQ(fetch(*store, key), "parcel");
}

TEST_F(S3, TheUrlOutranksTheEnvironment) {
  const MockServer server(always({404}));
  set("AWS_ENDPOINT_URL", server.url() + "/all");
  set("AWS_REGION", "from-variable");
  open("s3://bucket/team")->contains(key);
  set("AWS_ENDPOINT_URL_S3", server.url() + "/s3");
  open("s3://bucket")->contains(key);
  open_bucket(server, "&region=from-url")->contains(key);
  const auto requests = server.requests();
  EXPECT_EQ(requests.at(0).target, "/all/bucket/team/" + name);
  EXPECT_TRUE(has(requests.at(0).header("authorization"), "/from-variable/s3/"));
  EXPECT_EQ(requests.at(1).target, "/s3/bucket/" + name);
  EXPECT_EQ(requests.at(2).target, "/bucket/" + name);
  EXPECT_TRUE(has(requests.at(2).header("authorization"), "/from-url/s3/"));
}

TEST_F(S3, AnyPrefixIsSignedAndListedByItself) {
  for (const char* const kind : {"minio", "garage"}) {
    const auto store = open(on(kind, "bucket/Team%20A+%C3%A9%26=~/" + digits));
    store->put(key, "parcel");
    open(on(kind, "bucket/Team%20A+%C3%A9%26=~/" + digits + "/v1"))->put(fresh_key(), "nested");
    EXPECT_EQ(fetch(*store, key), "parcel");
    EXPECT_EQ(store->list(), std::vector{key});
  }
}

TEST_F(S3, AListingGoesOnPastItsFirstPage) {
  const auto store = open(on("garage", "bucket/" + digits));
  std::vector<Digest> keys(1001);
  std::ranges::generate(keys, fresh_key);
  std::vector<std::jthread> writers(4);
  std::atomic<std::size_t> next = 0;
  for (auto& writer : writers) {
    writer = std::jthread([&] {
      for (std::size_t i = next++; i < keys.size(); i = next++) store->put(keys[i], "x");
    });
  }
  writers.clear();
  std::ranges::sort(keys);
  EXPECT_TRUE(store->list() == keys);
}

TEST_F(S3, AWrongSecretOrBucketIsAFaultAndNoMiss) {
  EXPECT_TRUE(says(get_fault(*open(on("minio", "absent"))), Kind::refused, "NoSuchBucket"));
  const std::string url = use("minio").url();
  set("AWS_SECRET_ACCESS_KEY", "sesame");
  EXPECT_TRUE(says(get_fault(*open(url)), Kind::refused, "SignatureDoesNotMatch"));
  EXPECT_TRUE(says(fault_of([&] { open(url)->contains(key); }), Kind::refused, "Signature"));
}

TEST_F(S3, ADeniedReadIsAMissWithAWarningAndADeniedWriteIsAFault) {
  const std::string url = use("minio").url();
  set("AWS_ACCESS_KEY_ID", std::nullopt);
  const auto store = open(url);
  EXPECT_EQ(fetch(*store, key), std::nullopt);
  EXPECT_TRUE(has(warnings.at(0), "s3:ListBucket"));
  EXPECT_FALSE(store->contains(key));
  EXPECT_TRUE(says(put_fault(*store), Kind::refused, "no AWS credentials were found"));
  EXPECT_TRUE(says(fault_of([&] { store->leases(); }), Kind::refused, "AccessDenied"));
}

TEST_F(S3, TheRegionIsLearnedFromTheServer) {
  const std::string url = use("garage").url() + "&region=elsewhere";
  const MockServer server([](const Asked& asked) {
    const bool right = has(asked.header("authorization"), "/eu-west-1/");
    return right ? Reply{} : Reply{301, "", {"x-amz-bucket-region: eu-west-1"}};
  });
  const auto store = open_bucket(server);
  store->put(key, "parcel");
  store->put(key, "parcel");
  EXPECT_EQ(server.requests().size(), 3);
  EXPECT_EQ(fetch(*open(url), key), std::nullopt);
}

TEST_F(S3, EachErrorHasItsKind) {
  struct Case {
    int status;
    const char* code;
    Kind kind;
  };
  for (const auto& [status, code, kind] :
       {Case{503, "SlowDown", Kind::transient}, Case{429, "TooManyRequests", Kind::transient},
        Case{409, "ConditionalRequestConflict", Kind::transient},
        Case{400, "ExpiredToken", Kind::transient}, Case{400, "RequestTimeout", Kind::transient},
        Case{400, "EntityTooLarge", Kind::too_large},
        Case{403, "InvalidAccessKeyId", Kind::refused}}) {
    const MockServer server(always(s3_error(status, code)));
    EXPECT_TRUE(says(get_fault(*open_bucket(server)), kind, code));
    EXPECT_TRUE(says(put_fault(*open_bucket(server)), kind, code));
  }
}

TEST_F(S3, AnUploadInPartsIsAbortedIfAPartOrItsCompletionFails) {
  for (const bool parts_fail : {true, false}) {
    const MockServer server([&](const Asked& asked) {
      if (asked.target.ends_with("?uploads=")) return Reply{200, "<R><UploadId>a+b</UploadId></R>"};
      if (asked.method == "PUT" && !parts_fail) return Reply{200, "", {"ETag: \"tag\""}};
      return s3_error(parts_fail ? 503 : 200, "InternalError");
    });
    EXPECT_TRUE(says(put_fault(*open_bucket(server), 33 << 20), Kind::transient, "InternalError"));
    const auto requests = server.requests();
    EXPECT_EQ(requests.size(), parts_fail ? 3 : 6);
    EXPECT_EQ(requests.back().method, "DELETE");
    EXPECT_EQ(requests.back().target, "/bucket/" + name + "?uploadId=a%2Bb");
  }
}

TEST_F(S3, AServerThatFailsTheProbeSaysSo) {
  EXPECT_EQ(open(use("garage").url())->leases(), nullptr);
  EXPECT_TRUE(has(warnings.at(0), "conditional writes"));
}

TEST_F(S3, OnlyLeasesThatAreHeldAreListed) {
  const auto store = open(on("minio", "bucket/" + digits));
  const auto held = store->leases()->request_lease(key);
  ASSERT_EQ(held->poll(), Poll::acquired);
  ASSERT_EQ(store->leases()->request_lease(fresh_key())->poll(), Poll::acquired);
  const auto holdings = store->leases()->holdings().value();
  ASSERT_EQ(holdings.size(), 1);
  EXPECT_EQ(holdings[0].key, key);
  EXPECT_TRUE(holdings[0].record.starts_with("hotstart-lease-1 "));
  EXPECT_LT(holdings[0].silence, std::chrono::minutes(1));
}

/// A bucket that honours conditions, with the mishaps that real ones cannot be made to have.
class S3Lease : public S3 {
 protected:
  Reply answer(const Asked& asked) {
    const auto found = objects.find(asked.target);
    const std::string version = found != objects.end() ? found->second.first : "";
    const std::string label = google ? "x-goog-generation: " : "ETag: ";
    if (asked.method == "GET") {
      return version.empty() ? s3_error(403, "AccessDenied")
                             : Reply{200, found->second.second, {label + version}};
    }
    std::string wanted = asked.header(google ? "x-goog-if-generation-match" : "if-match");
    if (!google && asked.header("if-none-match") == "*") wanted = "0";
    if (!wanted.empty() && wanted != (version.empty() ? "0" : version)) return {412};
    if (const int status = refuse_with) return {status};
    objects[asked.target] = {std::to_string(++writes), asked.body};
    if (lose_answer.exchange(false)) return {504};
    return {200, "", {label + std::to_string(writes)}};
  }

  std::atomic<bool> google = false;
  std::atomic<bool> lose_answer = false;
  std::atomic<int> refuse_with = 0;
  std::atomic<int> writes = 100;
  std::map<std::string, std::pair<std::string, std::string>> objects;
  MockServer server{[this](const Asked& asked) { return answer(asked); }};
  std::unique_ptr<remote::Store> store = open_bucket(server);
};

TEST_F(S3Lease, AWriteWhoseAnswerIsLostIsReadBack) {
  options.lease = std::chrono::milliseconds(40);
  store = open_bucket(server);
  auto holder = store->leases()->request_lease(key);
  lose_answer = true;
  ASSERT_EQ(holder->poll(), Poll::acquired);
  lose_answer = true;
  await([&, before = writes.load()] { return writes > before + 3; });
  holder.reset();
  EXPECT_TRUE(server.requests().back().body.starts_with("free "));
}

TEST_F(S3Lease, AConflictIsWorthAnotherTryAndEndlessRefusalIsNot) {
  const auto lease = store->leases()->request_lease(key);
  refuse_with = 409;
  EXPECT_TRUE(says(fault_of([&] { lease->poll(); }), Kind::transient, "409"));
  refuse_with = 412;
  const auto fault = fault_of([&] {
    for (int i = 0; i < 10; ++i) lease->poll();
  });
  EXPECT_TRUE(says(fault, Kind::refused, "conditions"));
}

TEST_F(S3Lease, AWaiterOnlyReadsAndEverLessOften) {
  using namespace std::chrono_literals;
  auto holder = store->leases()->request_lease(key);
  ASSERT_EQ(holder->poll(), Poll::acquired);
  const auto waiter = store->leases()->request_lease(key);
  const std::size_t before = server.requests().size();
  waiter->poll();
  waiter->poll();
  holder.reset();
  EXPECT_EQ(waiter->poll(), Poll::changed_hands);
  EXPECT_EQ(server.requests().size(), before + 4);
  EXPECT_EQ(server.requests().back().method, "GET");
  EXPECT_GT(waiter->poll_interval(0s), 1000 * os::Duration(1s) / 5500);
  EXPECT_GT(waiter->poll_interval(1h), 3s);
  EXPECT_LT(waiter->poll_interval(1h), 7s);
}

TEST_F(S3Lease, GoogleIsAskedForGenerations) {
  google = true;
  ASSERT_NE(store->leases(), nullptr);
  auto holder = store->leases()->request_lease(key);
  ASSERT_EQ(holder->poll(), Poll::acquired);
  holder.reset();
  const Asked release = server.requests().back();
  EXPECT_EQ(release.header("x-goog-if-generation-match"), std::to_string(writes - 1));
  EXPECT_TRUE(release.header("authorization").starts_with("GOOG4-HMAC-SHA256 "));
  for (const auto& [header, value] : release.headers) EXPECT_FALSE(header.starts_with("x-amz"));
}

}  // namespace
}  // namespace hotstart::test
