#include "remote/s3/s3_bucket.hpp"

#include <fmt/core.h>

#include <chrono>
#include <mutex>
#include <utility>

#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "core/settings/units.hpp"
#include "remote/s3/aws_address.hpp"
#include "remote/s3/aws_xml.hpp"

namespace hotstart::net {
namespace {

constexpr os::Duration kListingGrace = std::chrono::seconds(30);

std::string chosen_endpoint(const settings::Url& url, const AwsProfile& profile) {
  std::string endpoint = url.option("endpoint");
  if (endpoint.empty()) {
    endpoint = profile.setting({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, "endpoint_url");
  }
  if (endpoint.empty() || is_web_address(endpoint)) return endpoint;
  throw Fault(Fault::Kind::refused,
              "AWS_ENDPOINT_URL or endpoint_url does not start with http:// or https://");
}

std::string chosen_region(const settings::Url& url, const AwsProfile& profile) {
  std::string region = url.option("region");
  if (region.empty()) region = profile.setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
  if (region.empty()) return "us-east-1";
  if (is_host_label(settings::lower_case(region))) return region;
  throw Fault(Fault::Kind::refused, "the AWS region has other than letters, digits and '-'");
}

bool has_expired(std::string_view code) {
  return code == "ExpiredToken" || code == "TokenRefreshRequired";
}

bool blames_credentials(std::string_view code) {
  return has_expired(code) || code == "InvalidAccessKeyId" || code == "SignatureDoesNotMatch" ||
         code == "InvalidToken";
}

Fault s3_fault(const Request& request, const S3Bucket::Answer& answer, bool anonymous) {
  using Kind = Fault::Kind;
  const std::string& code = answer.code;
  const std::string_view remark =
      anonymous && answer.status == 403 ? ", and no AWS credentials were found" : "";
  const Fault plain = status_fault(request, answer, code + std::string(remark));
  if (code == "EntityTooLarge") return {Kind::too_large, plain.what()};
  const bool may_pass = has_expired(code) || code == "RequestTimeout" || code == "InternalError" ||
                        code == "SlowDown" || code == "IncompleteBody";
  return {may_pass ? Kind::transient : plain.kind(), plain.what()};
}

}  // namespace

bool S3Bucket::Answer::absent() const noexcept {
  return (status == 404 && code != "NoSuchBucket") || (status == 403 && code == "AccessDenied");
}

void S3Bucket::Answer::require_success() const {
  if (fault) throw Fault(*fault);
}

S3Bucket::S3Bucket(const settings::Url& url, os::Duration timeout)
    : S3Bucket(url, timeout, AwsProfile(url.option("profile"))) {}

S3Bucket::S3Bucket(const settings::Url& url, os::Duration timeout, const AwsProfile& profile)
    : bucket_(url.host),
      prefix_(url.path.empty() ? "" : url.path.substr(1) + '/'),
      endpoint_(chosen_endpoint(url, profile)),
      region_(chosen_region(url, profile)),
      session_({url.option("profile"), region_, timeout}),
      client_({.timeout = timeout, .ca_file = profile.setting({"AWS_CA_BUNDLE"}, "ca_bundle")}) {}

std::string S3Bucket::path_of(std::string_view name) const {
  return percent_encode(prefix_ + std::string(name), "/");
}

std::string S3Bucket::region() const {
  const std::lock_guard lock(mutex_);
  return region_;
}

bool S3Bucket::learn_region(const Answer& answer, std::string_view used) const {
  if (answer.status != 301 && answer.status != 307 && answer.status != 400) return false;
  std::string named = answer.header("x-amz-bucket-region");
  if (named.empty()) named = AwsXml(answer.body).root().child_value("Region");
  if (named == used || !is_host_label(named)) return false;
  const std::lock_guard lock(mutex_);
  region_ = std::move(named);
  return true;
}

S3Bucket::Answer S3Bucket::send(Request request, Dialect dialect) const {
  const std::string first = region();
  Answer answer = send_to(first, request, dialect);
  if (learn_region(answer, first)) return send_to(region(), std::move(request), dialect);
  return answer;
}

S3Bucket::Answer S3Bucket::send_to(std::string_view region, Request request,
                                   Dialect dialect) const {
  request.url.insert(0, bucket_url(endpoint_, bucket_, region));
  const auto credentials = session_.credentials();
  if (!credentials->key_id.empty()) {
    const bool google = dialect == Dialect::google;
    request.login = {credentials->key_id, credentials->secret,
                     google ? fmt::format("goog:goog:{}:storage", region)
                            : fmt::format("aws:amz:{}:s3", region)};
    request.secret_headers.push_back(
        fmt::format("x-{}-content-sha256: {}", google ? "goog" : "amz",
                    wire::hex(wire::bytes_of(Sha256::of(request.body)))));
    if (!credentials->session_token.empty()) {
      request.secret_headers.push_back("x-amz-security-token: " + credentials->session_token);
    }
  }
  Answer answer{client_.send(request)};
  // The completion of an upload can fail after its status has been sent.
  if (!answer.ok() || request.method == "POST") answer.code = AwsXml(answer.body).error_code();
  if (!answer.ok() || !answer.code.empty()) {
    answer.fault = s3_fault(request, answer, !request.login);
  }
  if (blames_credentials(answer.code)) session_.discard(credentials);
  return answer;
}

void S3Bucket::list(const std::string& start,
                    const std::function<void(std::string_view, std::uint64_t)>& visit) const {
  const std::string query = "list-type=2&prefix=" + percent_encode(prefix_ + start);
  for (std::string resume;;) {
    const Answer answer = send({.url = '?' + resume + query, .grace = kListingGrace});
    answer.require_success();
    const AwsXml page(answer.body);
    if (!page.is("ListBucketResult")) throw not_s3("list the bucket");
    for (const auto object : page.root().children("Contents")) {
      const std::string_view name = object.child_value("Key");
      if (!name.starts_with(prefix_)) continue;
      visit(name.substr(prefix_.size()), object.child("Size").text().as_ullong());
    }
    if (!page.root().child("IsTruncated").text().as_bool()) return;
    const std::string token = percent_encode(page.root().child_value("NextContinuationToken"));
    const std::string next = fmt::format("continuation-token={}&", token);
    if (token.empty() || std::exchange(resume, next) == next) throw not_s3("list the bucket");
  }
}

Fault not_s3(std::string_view action) {
  return {Fault::Kind::refused,
          fmt::format("cannot {}: the server does not answer as S3 does", action)};
}

}  // namespace hotstart::net
