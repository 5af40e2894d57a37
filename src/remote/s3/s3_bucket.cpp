#include "remote/s3/s3_bucket.hpp"

#include <fmt/core.h>

#include <chrono>
#include <mutex>
#include <utility>

#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"
#include "core/settings/units.hpp"
#include "remote/s3/aws_chain.hpp"
#include "remote/s3/aws_xml.hpp"

namespace hotstart::net {
namespace {

constexpr os::Duration kListingGrace = std::chrono::seconds(30);

AwsRoute chosen_route(const settings::Url& url, const AwsProfile& profile) {
  AwsRoute route = profile.route("s3", "AWS_ENDPOINT_URL_S3");
  if (url.options.contains("endpoint")) route.endpoint = url.option("endpoint");
  if (url.options.contains("addressing")) route.addressing = url.option("addressing");
  if (route.endpoint.empty() || is_web_address(route.endpoint)) return route;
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
  if (code == "EntityTooLarge") return plain.as(Kind::too_large);
  const bool may_pass = has_expired(code) || code == "RequestTimeout" || code == "InternalError" ||
                        code == "SlowDown" || code == "IncompleteBody";
  return may_pass ? plain.as(Kind::transient) : plain;
}

/// `scope` is as Login::signing_scope.
S3Bucket::Answer send_signed(const HttpClient& client, const CredentialSession& session,
                             Request request, const std::string& scope) {
  const auto credentials = session.credentials();
  credentials->add_to(request);
  if (request.login) {
    request.login->signing_scope = scope;
    request.secret_headers.push_back(
        fmt::format("x-{}-content-sha256: {}", scope.starts_with("goog") ? "goog" : "amz",
                    wire::hex(wire::bytes_of(Sha256::of(request.body)))));
  }
  S3Bucket::Answer answer{client.send(request)};
  // The completion of an upload can fail after its status has been sent.
  if (!answer.ok() || request.method == "POST") answer.code = AwsXml(answer.body).error_code();
  if (!answer.ok() || !answer.code.empty()) {
    answer.fault = s3_fault(request, answer, !request.login);
  }
  if (blames_credentials(answer.code)) session.discard(credentials);
  return answer;
}

std::string amazon_scope(std::string_view bucket, std::string_view region) {
  return fmt::format("aws:amz:{}:{}", region, express_zone(bucket).empty() ? "s3" : "s3express");
}

/// S3 Express takes only the credentials of a session, for which it takes the usual ones.
CredentialSession session_for(const std::string& bucket, const AwsRoute& route,
                              const AwsChainOptions& options,
                              const std::shared_ptr<const HttpClient>& client) {
  CredentialSession::Source source{"AWS credentials", "credential_process", options.timeout,
                                   [options] { return find_aws_credentials(options); }};
  if (express_zone(bucket).empty()) return CredentialSession(source);
  source.find = [client, usual = CredentialSession(source),
                 url = bucket_url(route, bucket, options.region) + "?session=",
                 scope = amazon_scope(bucket, options.region)] {
    const S3Bucket::Answer answer = send_signed(*client, usual, {.url = url}, scope);
    answer.require_success();
    return aws_credentials_in(AwsXml(answer.body).root().child("Credentials"), "CreateSession",
                              "x-amz-s3session-token");
  };
  return CredentialSession(source);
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
      place_{chosen_route(url, profile), chosen_region(url, profile)},
      client_(std::make_shared<const HttpClient>(HttpOptions{
          .timeout = timeout, .ca_file = profile.setting({"AWS_CA_BUNDLE"}, "ca_bundle")})),
      session_(session_for(bucket_, place_.route, {url.option("profile"), place_.region, timeout},
                           client_)) {}

std::string S3Bucket::path_of(std::string_view name) const {
  return percent_encode(prefix_ + std::string(name), "/");
}

S3Bucket::Place S3Bucket::place() const {
  const std::lock_guard lock(mutex_);
  return place_;
}

bool S3Bucket::correct(Place& used, const Answer& answer) const {
  if (answer.code == "PathStyleRequestNotAllowed") {
    if (used.route.addressing == "path" || used.route.addressing == "virtual") return false;
    used.route.addressing = "virtual";
  } else {
    if (answer.status != 301 && answer.status != 307 && answer.status != 400) return false;
    std::string named = answer.header("x-amz-bucket-region");
    if (named.empty()) named = AwsXml(answer.body).root().child_value("Region");
    if (named == used.region || !is_host_label(named)) return false;
    used.region = std::move(named);
  }
  const std::lock_guard lock(mutex_);
  place_ = used;
  return true;
}

S3Bucket::Answer S3Bucket::send(const Request& request, Dialect dialect) const {
  constexpr int kMostCorrections = 2;
  Place used = place();
  for (int corrections = 0;; ++corrections) {
    Answer answer = send_to(used, request, dialect);
    if (corrections == kMostCorrections || !correct(used, answer)) return answer;
  }
}

S3Bucket::Answer S3Bucket::send_to(const Place& place, Request request, Dialect dialect) const {
  request.url.insert(0, bucket_url(place.route, bucket_, place.region));
  return send_signed(*client_, session_, std::move(request),
                     dialect == Dialect::google ? fmt::format("goog:goog:{}:storage", place.region)
                                                : amazon_scope(bucket_, place.region));
}

std::string S3Bucket::version_in(const Response& response) const {
  return response.header(dialect_ == Dialect::google ? "x-goog-generation" : "etag");
}

std::string S3Bucket::false_version() const {
  return dialect_ == Dialect::google ? "1" : R"("00000000000000000000000000000000")";
}

std::optional<Bucket::Object> S3Bucket::read(std::string_view name) const {
  Answer answer = send({.url = path_of(name)});
  if (answer.absent()) return std::nullopt;
  answer.require_success();
  if (!answer.header("x-goog-generation").empty()) dialect_ = Dialect::google;
  return Object{std::move(answer.body), version_in(answer), answer.header("last-modified")};
}

std::optional<std::string> S3Bucket::write(std::string_view name, std::string_view text,
                                           const std::string& version) const {
  const Dialect dialect = dialect_;
  std::string condition = version.empty() ? "If-None-Match: *" : "If-Match: " + version;
  if (dialect == Dialect::google) {
    condition = "x-goog-if-generation-match: " + (version.empty() ? "0" : version);
  }
  const Answer answer =
      send({.method = "PUT", .url = path_of(name), .headers = {condition}, .body = text}, dialect);
  if (answer.status == 412 || answer.code == "NoSuchKey") return std::nullopt;
  if ((answer.status == 400 || answer.status == 501) &&
      answer.fault->kind() == Fault::Kind::refused) {
    throw UnknownCondition(*answer.fault);
  }
  answer.require_success();
  return version_in(answer);
}

void S3Bucket::list(const std::string& start, const Visitor& visit) const {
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
