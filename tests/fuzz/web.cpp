// Whatever a web service may answer. The real stores are linked to the HttpClient below, which
// reads the fuzzer's input in place of a network:
//
//   input = (answer "\1")*     answer = status "\n" (name ":" value "\n")* "\n" body

#include <mutex>

#include "base/encoding/text.hpp"
#include "parser.hpp"
#include "remote/gcs/google_account.hpp"
#include "remote/hub/hub_token.hpp"
#include "remote/module/stores.hpp"
#include "remote/oci/manifest.hpp"
#include "remote/packed/pack_index.hpp"

namespace hotstart::fuzz {
namespace {

/// Credentials are searched for on another thread.
std::mutex answers_mutex;
std::vector<std::string> answers;

void expect(std::string_view input) {
  const std::lock_guard lock(answers_mutex);
  answers = pieces_of(input, '\1');
  std::ranges::reverse(answers);
}

}  // namespace
}  // namespace hotstart::fuzz

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
hotstart::net::Response hotstart::net::HttpClient::send(const Request& request) const {
  std::unique_lock lock(fuzz::answers_mutex);
  if (fuzz::answers.empty()) throw Fault(Fault::Kind::unreachable, "no answer");
  const std::string answer = std::move(fuzz::answers.back());
  fuzz::answers.pop_back();
  lock.unlock();
  std::string_view rest = answer;
  Response response{.status = parse_number<std::uint16_t>(take_until(rest, '\n')).value_or(200)};
  for (std::string_view line; !(line = take_until(rest, '\n')).empty();) {
    const std::string name(take_until(line, ':'));
    response.headers[name] = line;
  }
  if (response.ok() && request.sink) {
    request.sink(rest);
  } else {
    response.body = rest;
  }
  return response;
}

namespace hotstart::fuzz {
namespace {

using namespace std::chrono_literals;

const remote::StoreOptions& store_options() {
  static const remote::StoreOptions options = [] {
    const std::filesystem::path& home = scratch();
    ::clearenv();
    for (const auto& [name, value] :
         {std::pair{"HOME", home.c_str()},
          {"HF_HOME", home.c_str()},
          {"HF_ENDPOINT", "http://127.0.0.1:1"},
          {"GCE_METADATA_HOST", "127.0.0.1:1"},
          {"AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:1"}}) {
      ::setenv(name, value, 1);
    }
    return remote::StoreOptions{.timeout = 10s, .lease = 1h, .file_mode = 0600};
  }();
  return options;
}

void ask_store(net::OpenStore open, std::string_view url, std::string_view input) {
  expect(input);
  const auto store = open(settings::parse_urls(url).at(0), store_options());
  const auto ask = [](auto question) {
    try {
      question();
    } catch (const Fault& fault) {
      require(fault.retry_after() >= 0s && fault.retry_after() <= 1h);
    }
  };
  ask([&] { store->get({}, [](std::string_view) {}); });
  ask([&] { store->list(); });
  ask([&] {
    if (const lease::LeaseStore* const leases = store->leases()) {
      static_cast<void>(leases->holdings());
      leases->request_lease({})->poll();
    }
  });
}

void parse_s3(std::string_view input) {
  ask_store(net::open_s3_store, "s3://b--z1--x-s3/p?endpoint=http://127.0.0.1:1", input);
}

void parse_gcs(std::string_view input) {
  ask_store(net::open_gcs_store, "gs://b/p?endpoint=http://127.0.0.1:1", input);
}

void parse_registry(std::string_view input) {
  ask_store(net::open_oci_store, "oci://127.0.0.1:1/team", input);
}

/// It starts with the account's file.
void parse_google_account(std::string_view input) {
  const net::Json account = net::parse_json(take_until(input, '\1'));
  expect(input);
  may_refuse<Fault>([&] { require(!net::google_account_token(account, 10s).anonymous()); });
}

/// It starts with the file of logins.
void parse_hub_login(std::string_view input) {
  const remote::StoreOptions& options = store_options();
  write_file(scratch() / "token", "old");
  write_file(scratch() / "stored_tokens", take_until(input, '\1'));
  expect(input);
  const net::HttpClient client({});
  const std::string token = net::HubToken("http://127.0.0.1:1", options).get(client);
  require(token.find('\n') == std::string::npos);
}

std::string script(std::initializer_list<std::string_view> parts) {
  std::string input;
  for (const std::string_view part : parts) input.append(part) += '\1';
  return input;
}

}  // namespace

std::vector<Parser> web_parsers() {
  constexpr std::string_view kToken =
      "200\n\n"
      R"({"access_token": "a", "refresh_token": "r", "expires_in": 3599, "value": "v",)"
      R"( "accessToken": "b", "expireTime": "2100-01-01T00:00:00.5+01:00"})";
  constexpr std::string_view kBusy =
      "429\ndate:Sun, 06 Nov 1994 08:49:37 GMT\nretry-after:Sun, 06 Nov 1994 08:50:07 GMT\n\n"
      R"({"errors": [{"code": "TOOMANYREQUESTS"}]})";
  constexpr std::string_view kLease =
      "200\netag:1\nx-goog-generation:1\nlast-modified:Sun, 06 Nov 1994 08:49:37 GMT\n\n"
      "hotstart-lease-1 1 2 3 4 - host 5\n";
  const std::string lease_name = "p/leases/v1/" + std::string(64, 'a');
  const std::string objects =
      "200\n\n"
      R"({"kind": "storage#objects", "items": [{"name": ")" +
      lease_name + R"(", "size": "40"}], "nextPageToken": ""})";
  const std::string contents = "200\n\n<ListBucketResult><Contents><Key>" + lease_name +
                               "</Key><Size>40</Size></Contents><IsTruncated>false</IsTruncated>"
                               "</ListBucketResult>";
  constexpr std::string_view kRole =
      "200\n\n"
      R"({"AccessKeyId": "i", "SecretAccessKey": "s", "Token": "t", "Expiration": "2100-01-01T00:00:00Z"})";
  constexpr std::string_view kSession =
      "200\n\n<CreateSessionResult><Credentials><SessionToken>t</SessionToken><SecretAccessKey>s"
      "</SecretAccessKey><AccessKeyId>i</AccessKeyId><Expiration>2100-01-01T00:00:00Z</Expiration>"
      "</Credentials></CreateSessionResult>";
  return {
      {"s3",
       parse_s3,
       {script({"200\n\nt", "200\n\nrole", kRole, kSession,
                "400\n\n<Error><Code>A</Code><Region>r</Region></Error>", kBusy, contents, kLease,
                "412", "412", contents, kLease, kLease})}},
      {"gcs",
       parse_gcs,
       {script({"200\nmetadata-flavor:Google", kToken, kBusy, objects, kLease, "412", "412",
                objects, kLease, "404", "200\n\n{\"generation\": \"2\"}"})}},
      {"registry",
       parse_registry,
       {script({"401\nwww-authenticate:Bearer realm=\"https://h\",service=s,scope=\"a b\"", kToken,
                "200\n\n" + net::encode_manifest({{}, {{.size = 1}}, {}}),
                "200\n\n" + remote::PackIndex().encode(), kBusy})}},
      {"google",
       parse_google_account,
       {script({R"({"type": "external_account", "token_url": "https://h", "audience": "a",
           "subject_token_type": "t", "workforce_pool_user_project": "p", "quota_project_id": "q",
           "service_account_impersonation_url": "https://h", "credential_source": {"url": "http://h",
           "headers": {"a": "b"}, "format": {"type": "json", "subject_token_field_name": "value"}}})",
                kToken, kToken, kToken}),
        script({R"({"type": "impersonated_service_account", "delegates": ["d"],
           "service_account_impersonation_url": "https://h", "source_credentials": {"type":
           "authorized_user", "refresh_token": "r", "client_id": "c", "client_secret": "s"}})",
                kToken, kToken}),
        R"({"type": "service_account", "client_email": "e", "private_key": "k"})"}},
      {"hub_login",
       parse_hub_login,
       {script({"[a]\nhf_token = old\nrefresh_token = r\nexpires_at = 1\n", kToken})}},
  };
}

}  // namespace hotstart::fuzz
