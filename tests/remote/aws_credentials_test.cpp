// The credential services are mocks. The bucket is one too: it answers with who signed the request.

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <atomic>
#include <ctime>
#include <thread>

#include "remote/s3/aws_address.hpp"
#include "remote/web_fixture.hpp"

namespace hotstart::test {
namespace {

/// In a zone two hours west, so that ignoring the zone would make it the past.
std::string in_seconds(int seconds) {
  return fmt::format("{:%FT%T}.5-02:00", fmt::gmtime(std::time(nullptr) + seconds - 7200));
}

std::string credentials_json(const std::string& id, const char* token_field, int life = 3600) {
  return fmt::format(
      R"({{"AccessKeyId": "{}", "SecretAccessKey": "sesame", "{}": "t", "Expiration": "{}"}})", id,
      token_field, in_seconds(life));
}

class AwsCredentials : public WebTest {
 protected:
  AwsCredentials() {
    set("AWS_CONFIG_FILE", directory / "config");
    set("AWS_SHARED_CREDENTIALS_FILE", directory / "credentials");
  }

  static Reply tell_signer(const Asked& asked) {
    std::string id = asked.header("authorization");
    if (id.empty()) return {200, "anonymous"};
    id = id.substr(id.find('=') + 1, id.find('/') - id.find('=') - 1);
    if (id == "expired") return s3_error(400, "ExpiredToken");
    const std::string token = asked.header("x-amz-security-token");
    return {200, token.empty() ? id : id + '+' + token};
  }

  std::string signer(const char* more = "") {
    return fetch(*open_bucket(bucket, more), key).value();
  }
  Fault failure() { return get_fault(*open_bucket(bucket)); }

  void use_instance(const MockServer& service) {
    set("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.url() + '/');
    set("AWS_EC2_METADATA_DISABLED", std::nullopt);
  }

  MockServer bucket{tell_signer};
};

Reply metadata_service(const Asked& asked) {
  if (asked.method == "PUT" && asked.target == "/latest/api/token") {
    return asked.header("x-aws-ec2-metadata-token-ttl-seconds").empty() ? Reply{400}
                                                                        : Reply{200, "pass"};
  }
  if (asked.header("x-aws-ec2-metadata-token") != "pass") return {401};
  const std::string roles = "/latest/meta-data/iam/security-credentials/";
  if (asked.target == roles) return {200, "role\n"};
  return {asked.target == roles + "role" ? 200 : 404, credentials_json("instance", "Token")};
}

Reply token_service(const Asked& asked) {
  if (asked.body !=
      "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=arn%3Arole%2Fa"
      "&RoleSessionName=hotstart&WebIdentityToken=open%2Bsesame") {
    return {400, "<ErrorResponse><Error><Code>InvalidIdentityToken</Code></Error></ErrorResponse>"};
  }
  return {200,
          "<Response><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>web</AccessKeyId>"
          "<SecretAccessKey>sesame</SecretAccessKey><SessionToken>t</SessionToken>"
          "<Expiration>2100-01-01T00:00:00Z</Expiration>"
          "</Credentials></AssumeRoleWithWebIdentityResult></Response>"};
}

TEST_F(AwsCredentials, EachSourceOutranksThoseAfterIt) {
  const MockServer instance(metadata_service);
  set("AWS_EC2_METADATA_SERVICE_ENDPOINT", instance.url());
  EXPECT_EQ(signer(), "anonymous");
  EXPECT_TRUE(instance.requests().empty());
  use_instance(instance);
  EXPECT_EQ(signer(), "instance+t");

  const MockServer agent(always({200, credentials_json("container", "Token")}));
  set("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.url() + "/keys");
  set("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", write_file(directory / "pod", "pod-token\n"));
  EXPECT_EQ(signer(), "container+t");
  EXPECT_EQ(agent.requests().at(0).header("authorization"), "pod-token");

  write_file(directory / "the keys", credentials_json("process", "SessionToken"));
  write_file(directory / "config", fmt::format("[default]\ncredential_process = cat \"{}\"\n",
                                               (directory / "the keys").native()));
  EXPECT_EQ(signer(), "process+t");
  write_file(directory / "credentials",
             "[default]\naws_access_key_id=file\naws_secret_access_key=sesame\n");
  EXPECT_EQ(signer(), "file");

  const MockServer sts(token_service);
  set("AWS_ENDPOINT_URL_STS", sts.url());
  set("AWS_ROLE_ARN", "arn:role/a");
  set("AWS_WEB_IDENTITY_TOKEN_FILE", write_file(directory / "identity", "open+sesame\n"));
  EXPECT_EQ(signer(), "web+t");

  set("AWS_ACCESS_KEY_ID", "variable");
  set("AWS_SECRET_ACCESS_KEY", "sesame");
  EXPECT_EQ(signer(), "variable");
  EXPECT_EQ(signer("&profile=default"), "file");
}

TEST_F(AwsCredentials, AProfileIsReadAsTheAwsCommandWritesIt) {
  write_file(directory / "config",
             "\xEF\xBB\xBF[profile  work ]\r\n"
             "# a comment\r\n"
             "  region = eu-north-1\r\n"
             "  s3 =\r\n"
             "    region = nested\r\n"
             "  output = json\r\n"
             "[work]\r\n"
             "region = not-a-profile\r\n");
  write_file(directory / "credentials",
             "[work]\nAWS_ACCESS_KEY_ID = worker\naws_secret_access_key = sesame\n"
             "aws_session_token = a=b\n[other]\naws_access_key_id = other");
  set("AWS_PROFILE", "work");
  EXPECT_EQ(signer(), "worker+a=b");
  EXPECT_TRUE(has(bucket.requests().at(0).header("authorization"), "/eu-north-1/"));
  set("AWS_PROFILE", "wrok");
  EXPECT_TRUE(says(fault_of([&] { signer(); }), Kind::refused, "no profile 'wrok'"));
}

TEST_F(AwsCredentials, ASourceThatFailsIsNamedAndTheNextIsNotTried) {
  const MockServer instance(metadata_service);
  use_instance(instance);
  const auto with_profile = [&](const std::string& line) {
    write_file(directory / "config", "[default]\n" + line);
    return failure();
  };
  EXPECT_TRUE(says(with_profile("credential_process = echo sesame >&2; exit 3"), Kind::refused,
                   "exited with 3"));
  EXPECT_TRUE(says(with_profile("credential_process = echo sesame"), Kind::refused, "JSON"));
  EXPECT_TRUE(says(with_profile("aws_access_key_id = sesame"), Kind::refused, "no secret"));
  EXPECT_TRUE(says(with_profile("sso_session = ours"), Kind::refused, "export-credentials"));

  const MockServer sts(token_service);
  set("AWS_ENDPOINT_URL_STS", sts.url());
  set("AWS_ROLE_ARN", "arn:role/a");
  set("AWS_WEB_IDENTITY_TOKEN_FILE", write_file(directory / "identity", "stale sesame"));
  EXPECT_TRUE(says(failure(), Kind::refused, "InvalidIdentityToken"));
  const auto asked = sts.requests().size();
  set("AWS_ENDPOINT_URL_STS", sts.url().substr(7));
  EXPECT_TRUE(says(failure(), Kind::refused, "does not start with http"));
  EXPECT_EQ(sts.requests().size(), asked);
  EXPECT_TRUE(instance.requests().empty());
  EXPECT_TRUE(bucket.requests().empty());
}

TEST_F(AwsCredentials, AnInstanceWithoutARoleIsAnonymousAndIsNotAskedThroughAProxy) {
  const MockServer instance(always({404}));
  use_instance(instance);
  set("http_proxy", bucket.url());
  EXPECT_EQ(signer(), "anonymous");
  EXPECT_EQ(instance.requests().size(), 2);
}

TEST_F(AwsCredentials, AnInstanceThatGivesNoTokenIsAskedWithoutOneUnlessThatIsForbidden) {
  for (const int status : {-1, 403}) {
    const MockServer instance([&](Asked asked) {
      if (asked.method == "PUT") return Reply{status};
      asked.headers.try_emplace("x-aws-ec2-metadata-token", "pass");
      return metadata_service(asked);
    });
    use_instance(instance);
    set("AWS_EC2_METADATA_V1_DISABLED", "false");
    EXPECT_EQ(signer(), "instance+t");
    if (status < 0) continue;  // It takes a second.
    set("AWS_EC2_METADATA_V1_DISABLED", "true");
    EXPECT_EQ(signer(), "anonymous");
    EXPECT_EQ(instance.requests().back().method, "PUT");
  }
}

TEST_F(AwsCredentials, AContainersTokenGoesOnlyToItsAgent) {
  for (const char* const origin : {"https://keys.example", "http://127.0.0.2:80", "http://[::1]:9",
                                   "http://169.254.170.23", "http://[fd00:ec2::23]"}) {
    EXPECT_TRUE(net::is_container_agent(origin)) << origin;
  }
  for (const char* const origin : {"http://keys.example", "http://127.0.0.1.example",
                                   "http://169.254.170.230", "a malformed URL"}) {
    EXPECT_FALSE(net::is_container_agent(origin)) << origin;
  }
}

TEST_F(AwsCredentials, ThreadsShareOneSearch) {
  const MockServer agent(always({200, credentials_json("container", "Token")}));
  set("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.url());
  const auto store = open_bucket(bucket);
  std::vector<std::jthread> threads(8);
  for (auto& thread : threads) {
    thread = std::jthread([&] { EXPECT_EQ(fetch(*store, key), "container+t"); });
  }
  threads.clear();
  EXPECT_EQ(agent.requests().size(), 1);
}

TEST_F(AwsCredentials, TheyAreRenewedWhileTheOldOnesStillServe) {
  std::atomic<int> searches = 0;
  SharedCounter allowed;
  const MockServer agent([&](const Asked&) {
    if (++searches == 1) return Reply{200, credentials_json("first", "Token", 5)};
    allowed.await(1);
    return Reply{200, credentials_json("second", "Token")};
  });
  set("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.url());
  const auto store = open_bucket(bucket);
  while (searches < 2) {
    EXPECT_EQ(fetch(*store, key), "first+t");
    os::sleep_for(std::chrono::milliseconds(50));
  }
  allowed.add();
  await([&] { return fetch(*store, key) == "second+t"; });
  EXPECT_EQ(searches, 2);
}

TEST_F(AwsCredentials, ThoseThatTheServerCallsExpiredAreReplaced) {
  const auto write_keys = [&](const std::string& id) {
    write_file(directory / "credentials",
               "[default]\naws_secret_access_key=s\naws_access_key_id=" + id);
  };
  write_keys("expired");
  const auto store = open_bucket(bucket);
  EXPECT_TRUE(says(get_fault(*store), Kind::transient, "ExpiredToken"));
  write_keys("rotated");
  EXPECT_EQ(fetch(*store, key), "rotated");
}

TEST_F(AwsCredentials, AProcessThatHangsDoesNotHangItsCaller) {
  options.timeout = std::chrono::milliseconds(20);
  write_file(directory / "config", fmt::format("[default]\ncredential_process = cd '{}'; touch on; "
                                               "while [ -f on ]; do sleep 0.1; done",
                                               directory.path().native()));
  EXPECT_TRUE(says(failure(), Kind::unreachable, "credential_process"));
  await([&] { return exists(directory / "on"); });
}

}  // namespace
}  // namespace hotstart::test
