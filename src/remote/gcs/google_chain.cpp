#include "remote/gcs/google_chain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/os/file.hpp"
#include "base/os/identity.hpp"
#include "core/settings/settings_file.hpp"
#include "core/settings/units.hpp"
#include "remote/gcs/google_account.hpp"

namespace hotstart::net {
namespace {

/// Off Google Cloud nothing answers there, and every process would pay the whole timeout.
constexpr os::Duration kGreetingTimeout = std::chrono::seconds(1);
constexpr const char* kFlavor = "Metadata-Flavor: Google";
constexpr std::size_t kLargestAccountFile = 1 << 20;

bool is_metadata_server(const std::string& base, os::Duration timeout) {
  const HttpClient client({.timeout = std::min(timeout, kGreetingTimeout), .use_proxy = false});
  try {
    return client.send({.url = base, .headers = {kFlavor}, .stays = true})
               .header("metadata-flavor") == "Google";
  } catch (const Fault&) {
    return false;
  }
}

Credentials from_metadata_server(os::Duration timeout) {
  if (settings::parse_switch(os::environment("NO_GCE_CHECK").value_or("")).value_or(false))
    return {};
  const std::string base =
      fmt::format("http://{}/", os::environment("GCE_METADATA_HOST").value_or("169.254.169.254"));
  if (!is_metadata_server(base, timeout)) return {};
  // Under GKE's workload identity, the server has to fetch the token itself.
  const Request request{.url = base + "computeMetadata/v1/instance/service-accounts/default/token",
                        .headers = {kFlavor},
                        .stays = true,
                        .grace = timeout};
  const Response response = HttpClient({.timeout = timeout, .use_proxy = false}).send(request);
  if (response.status == 404) return {};  // The machine has no service account.
  if (!response.ok()) throw status_fault(request, response);
  const Json answer = parse_json(response.body);
  return bearer_credentials(text_of(answer, "access_token"), number_of(answer, "expires_in"));
}

}  // namespace

Credentials find_google_credentials(os::Duration timeout) {
  const auto named = os::environment("GOOGLE_APPLICATION_CREDENTIALS");
  // The variable may have been given the file's content by mistake.
  std::string source = "the file that GOOGLE_APPLICATION_CREDENTIALS names";
  std::optional<std::string> text;
  if (!named) {
    source = os::environment("CLOUDSDK_CONFIG").value_or("~/.config/gcloud") +
             "/application_default_credentials.json";
  }
  os::attempt([&] {
    text = os::read_file(settings::resolve_path(named.value_or(source)), kLargestAccountFile);
  });
  try {
    if (text) return google_account_token(parse_json(*text), timeout);
    if (named) throw Fault(Fault::Kind::refused, "it is absent, or cannot be read");
    source = "the metadata server";
    return from_metadata_server(timeout);
  } catch (const Fault& fault) {
    throw fault.saying(
        fmt::format("cannot get Google credentials from {}: {}", source, fault.what()));
  }
}

}  // namespace hotstart::net
