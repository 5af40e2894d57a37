// What services send, and what their tools save.

#include "parser.hpp"
#include "remote/module/ini.hpp"
#include "remote/oci/challenge.hpp"
#include "remote/oci/docker_config.hpp"
#include "remote/oci/manifest.hpp"

namespace hotstart::fuzz {
namespace {

/// A refreshed token is written where its view says.
void parse_ini_file(std::string_view input) {
  for (const net::IniSection& section : net::parse_ini(input)) {
    for (const auto& [name, value] : section.values) {
      require(value.empty() || (value.begin() >= input.begin() && value.end() <= input.end()));
      require(value.find('\n') == std::string_view::npos);
    }
  }
}

void parse_docker_config(std::string_view input) {
  may_refuse<wire::Malformed>([&] {
    require(net::DockerLogin::parse(input, "h:1", "a/b").helper.find('/') == std::string::npos);
  });
}

void parse_challenge(std::string_view input) {
  require(net::Challenge::parse(input).realm.size() <= input.size());
}

void parse_oci_manifest(std::string_view input) {
  std::string again;
  may_refuse<wire::Malformed>([&] { again = net::encode_manifest(net::parse_manifest(input)); });
  require(again.empty() || net::encode_manifest(net::parse_manifest(again)) == again);
}

}  // namespace

std::vector<Parser> service_parsers() {
  return {
      {"ini", parse_ini_file, {"\xEF\xBB\xBF[a b]\r\nc = d\n  e = f\n# g\n"}},
      {"docker",
       parse_docker_config,
       {R"({"auths": {"https://h:1/v2/": {"auth": "dTpw", "identitytoken": "t"}},
            "credsStore": "s", "credHelpers": {"h:1": "x"}})"}},
      {"challenge", parse_challenge, {R"(Bearer realm="https://h/\"t",service=s, scope="a:b,c")"}},
      {"manifest",
       parse_oci_manifest,
       {net::encode_manifest({{}, {{.size = 1, .holds_sets = true}}, {"0123456789abcdef"}})}},
  };
}

}  // namespace hotstart::fuzz
