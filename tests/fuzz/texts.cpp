// What people and compilers write.

#include <utility>

#include "core/settings/settings_file.hpp"
#include "core/settings/units.hpp"
#include "core/settings/url.hpp"
#include "hotstart/error.hpp"
#include "parser.hpp"
#include "toolchain/assembly.hpp"
#include "toolchain/depfile.hpp"
#include "toolchain/macros.hpp"
#include "toolchain/mentions.hpp"
#include "toolchain/uncacheable.hpp"

namespace hotstart::fuzz {
namespace {

void parse_url(std::string_view input) {
  may_refuse<UsageError>([&] {
    for (const settings::Url& url : settings::parse_urls(input)) {
      require(settings::parse_urls(url.name).at(0).host == url.host);
    }
  });
}

void parse_size(std::string_view input) {
  if (const auto size = settings::parse_size(input)) {
    require(settings::parse_size(settings::exact_size(*size)) == size);
  }
  if (const auto time = settings::parse_duration(input)) {
    require(settings::parse_duration(settings::exact_duration(*time)) == time);
  }
  settings::parse_count(input);
}

void parse_settings(std::string_view input) {
  ::setenv("HOTSTART_CONFIG", write_file(scratch() / "config.toml", input).c_str(), 1);
  std::vector<std::string> warnings;
  may_refuse<UsageError>([&] { require(settings::read_settings_file(warnings).has_value()); });
}

void parse_depfile(std::string_view input) {
  may_refuse<toolchain::Uncacheable>([&] { toolchain::parse_depfile(input); });
}

void parse_flags(std::string_view input) {
  const toolchain::Words words = toolchain::unquote(input);
  toolchain::include_directories(words);
  for (const std::string& word : words) toolchain::possible_paths(word);
}

void parse_directives(std::string_view input) {
  toolchain::assembled_by(input);
  toolchain::Mentions mentions(toolchain::Words{});
  mentions.add_text("", input);
  may_refuse<toolchain::Uncacheable>([&] {
    mentions.follow_all([](const toolchain::Mention& mention) { require(!mention.name.empty()); });
  });
}

void parse_macros(std::string_view input) {
  toolchain::Macros macros;
  may_refuse<toolchain::Uncacheable>([&] {
    for (toolchain::Tokens& tokens : toolchain::directives_in(input)) {
      const std::string keyword = std::move(tokens.at(0).text);
      tokens.erase(tokens.begin());
      if (keyword == "define") macros.define(tokens);
      if (keyword == "if") macros.note_pieces(tokens);
      const toolchain::Macros::Names names = keyword == "define" ? macros.tested_by_pasting()
                                             : keyword == "if"   ? macros.tested_by(tokens)
                                                                 : macros.included_by(tokens);
      for (const std::string& name : names) {
        require(name.size() > 1 && (name[0] == '"' || name[0] == '<'));
      }
    }
  });
}

}  // namespace

std::vector<Parser> text_parsers() {
  return {
      {"url",
       parse_url,
       {"rediss://u:p%40@[::1]:1/2?ttl=1d&readonly /a.hotpack file:///a",
        "s3://b/p?endpoint=http://h&region=r https://h?layout=bazel&token=t hf://datasets/o/r@v",
        "gs://b/p?endpoint=http://h oci://h:1/team/r:tag"}},
      {"size", parse_size, {"1.5 GiB", "250ms", "18446744073709551615"}},
      {"settings",
       parse_settings,
       {"audit = 0.5 # a\nremote = ['/a.hotpack']\n[a.b]\nc = {d = \"\"\"e\"\"\"}\n"}},
      {"depfile", parse_depfile, {"a.o: a\\ b.c \\\n $$c.h # d\nc.h:\n"}},
      {"flags", parse_flags, {R"(-I a -isystem=b '-Wl,-T,c d' "e\"" sh -c 'f >>g')"}},
      {"directives", parse_directives, {"# /**/ include \\\n<a>\nR\"x(\n#if __has_include(\"b\")"}},
      {"macros",
       parse_macros,
       {"#define S(x) #x\n#define J(a, ...) S(a, ## __VA_ARGS__)\n#include J(b.h)\n",
        "#define H(d, n) __has_include(<d/n##.h>)\n#define N b\n#if defined(H) && H(a, N)\n"}},
  };
}

}  // namespace hotstart::fuzz
