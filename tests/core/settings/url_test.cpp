#include "core/settings/url.hpp"

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "hotstart/error.hpp"
#include "support/expect.hpp"

namespace hotstart::test {
namespace {

using settings::Url;

Url only_url(std::string_view text) { return settings::parse_urls(text).at(0); }

TEST(Url, GivesItsPartsDecoded) {
  const Url url = only_url(" REDISS://us%65r:p%2F@ss:w@[::1]:6380/3?ttl=2d&prefix=ci&readonly ");
  EXPECT_EQ(url.kind, Url::Kind::redis);
  EXPECT_TRUE(url.tls && url.readonly);
  EXPECT_EQ(url.user + "|" + url.password + "|" + url.host + url.path, "user|p/@ss:w|[::1]/3");
  EXPECT_EQ(url.port, 6380);
  EXPECT_EQ(url.ttl, std::chrono::hours(48));
  EXPECT_EQ(url.option("prefix"), "ci");
  EXPECT_EQ(url.name, "rediss://***@[::1]:6380/3?ttl=2d&prefix=ci&readonly");
}

TEST(Url, KnowsEachKind) {
  EXPECT_EQ(only_url("file:///a/b@c//").path, "/a/b@c");
  EXPECT_EQ(only_url("s3://b/p/?endpoint=http://127.0.0.1:9000/x").option("endpoint"),
            "http://127.0.0.1:9000/x");
  EXPECT_EQ(only_url("https://h/").path, "");
  EXPECT_FALSE(only_url("http://h?readonly=off").readonly);
  for (const char* const text : {"/a.hotpack", "file:///a.hotpack"}) {
    EXPECT_EQ(only_url(text).kind, Url::Kind::pack);
    EXPECT_TRUE(only_url(text).readonly);
  }
  EXPECT_EQ(only_url("hf://datasets/o/r@refs/pr/1").path, "/o/r@refs/pr/1");
  EXPECT_TRUE(only_url("gs://b/p").is_bucket());
  const Url registry = only_url("oci://[::1]:5000/team/kernels:V1.2");
  EXPECT_TRUE(registry.readonly && registry.takes_pushes && registry.port == 5000);
}

TEST(Url, AMalformedOneSaysWhyAndShowsAValidOneButNotItself) {
  for (const auto& [text, why] : std::initializer_list<std::pair<const char*, const char*>>{
           {"hunter2", "does not start with"},
           {"ftp://hunter2", "does not start with"},
           {"/hunter2", "without file://"},
           {"file://hunter2", "three slashes"},
           {"file://", "no path"},
           {"file:///hunter2%2", "%25"},
           {"file:///hunter2%00", "control character"},
           {"redis://:hunter2", "no valid host"},
           {"redis://u:1/hunter2@h", "%2F"},
           {"redis://u:hunter2 x@h", "port"},
           {"redis://[::1:hunter2", "no valid host"},
           {"redis://h:65536", "port"},
           {"redis://h/hunter2", "database"},
           {"redis://h?ttl=hunter2", "ttl"},
           {"redis://h?prefix={hunter2}", "letters"},
           {"s3://key:hunter2@bucket", "environment"},
           {"s3://bucket?endpoint=hunter2", "endpoint"},
           {"s3://bucket?addressing=hunter2", "path or virtual"},
           {"s3://bucket?hunter2", "readonly, endpoint, region, profile"},
           {"http://h?token=hunter2%0D%0AX:y", "control character"},
           {"http://h?layout=hunter2", "nginx or bazel"},
           {"file:///a,redis://:hunter2@h", "by spaces"},
           {"s3://bucket/a;HTTP://h?token=hunter2", "by spaces"},
           {"hf://hunter2", "owner/repo"},
           {"gs://key:hunter2@bucket", "environment"},
           {"oci://u:hunter2@h/r", "config.json"},
           {"oci://hunter2", "repository"},
           {"oci://h/Team/hunter2", "lower case"},
           {"oci://h/a/../hunter2", "repository"},
           {"oci://h/hunter2:", ":tag"},
           {"oci://h/hunter2:a/b", ":tag"},
       }) {
    const std::string message = message_of<UsageError>([url = text] { only_url(url); });
    EXPECT_TRUE(has(message, why)) << text;
    EXPECT_FALSE(has(message, "hunter2"));
    const std::string example = message.substr(message.rfind("valid one is ") + 13);
    EXPECT_NO_THROW(only_url(example.substr(0, example.find(' '))));
  }
}

}  // namespace
}  // namespace hotstart::test
