// libFuzzer's entry to each parser that we wrote. `./dev fuzz` names one in FUZZ_PARSER, and a
// directory for its first inputs in FUZZ_CORPUS. A parser may only return, or throw its own error.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "encoding/wire.hpp"
#include "entry/draft.hpp"
#include "exec/depfile.hpp"
#include "exec/headers.hpp"
#include "exec/uncacheable.hpp"
#include "hotstart/error.hpp"
#include "kernel/directives.hpp"
#include "key/encoding.hpp"
#include "lease/record.hpp"
#include "mirror/listing.hpp"
#include "os/identity.hpp"
#include "os/scratch.hpp"
#include "pack/pack.hpp"
#include "pack/writer.hpp"
#include "remote/parcel.hpp"
#include "settings/units.hpp"
#include "settings/url.hpp"

namespace hotstart::fuzz {
namespace {

using Inputs = std::vector<std::string>;
using remote::Codec;

constexpr std::uint64_t kLargestEntry = 1 << 20;

void require(bool condition) {
  if (!condition) std::abort();
}

template <class Refusal, class F>
void may_refuse(F action) {
  try {
    action();
  } catch (const Refusal&) {
    // Which is its right.
  }
}

/// Rewrites the `T` at `offset`. The fuzzer cannot guess a checksum, but a forger can compute one.
template <class T, class F>
void reseal(std::string& bytes, std::size_t offset, F mend) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return;
  auto record = wire::Reader(std::string_view(bytes).substr(offset)).plain<T>();
  mend(record);
  bytes.replace(offset, sizeof record, wire::bytes_of(record));
}

const Key& sample_key() {
  static const Key key(
      "kernel", {{"flags", Value::list({"-O3", -4, 0.5, true, nullptr})},
                 {"tile", Value::map({{"m", Value::typed("Size", std::string(2000, 'x'))}})}});
  return key;
}

entry::ImagePtr sample_entry() {
  std::string inputs;
  entry::put_input(inputs, {1, "tile.h", Digest{}});
  const Files files{{"a", std::string(300, 'a')}, {"b", ""}};
  return entry::Draft(sample_key(), files, inputs, {}).to_memory();
}

std::string sample_parcel(Codec codec) {
  return std::string(remote::wrap(*sample_entry(), codec, {}, {}).view());
}

Inputs sample_packs() {
  const os::ScratchDirectory scratch;
  Inputs packs;
  for (const Codec codec : {Codec::none, Codec::zstd}) {
    pack::Writer writer(scratch.path() / "pack", 0600);
    writer.add(sample_parcel(codec));
    writer.seal();
    packs.push_back(os::read_file(scratch.path() / "pack").value());
  }
  return packs;
}

void read_all_of(const entry::ImagePtr& image) {
  if (!image) return;
  for (const entry::Member& member : image->head().members) {
    require(image->find(member.name) == &member);
    static_cast<void>(checksum(image->content(member)));
  }
  for (auto inputs = image->head().inputs; !inputs.empty();) entry::take_input(inputs);
  for (const auto& field : key::parse_record(image->head().key_record).fields) {
    key::describe(field.encoding);
  }
}

void parse_entry(std::string_view input) {
  std::string bytes(input);
  std::size_t head_size = 0;
  reseal<entry::Header>(bytes, 0, [&](entry::Header& header) {
    head_size = std::clamp<std::uint64_t>(header.head_size, sizeof header, bytes.size());
    header.body_size = bytes.size() - head_size;
    header.body_checksum = checksum(input.substr(head_size));
  });
  reseal<entry::Header>(bytes, 0, [&](entry::Header& header) {
    header.head_checksum = checksum(
        std::string_view(bytes).substr(0, head_size).substr(offsetof(entry::Header, version)));
  });
  os::Buffer buffer = os::Buffer::allocate(bytes.size());
  std::ranges::copy(bytes, buffer.data());
  may_refuse<wire::Malformed>(
      [&] { read_all_of(entry::Image::verify(std::move(buffer), sample_key().digest())); });
}

void parse_parcel(std::string_view input) {
  const remote::Trust anyone;
  const entry::Spool::Place in_memory;
  may_refuse<wire::Malformed>([&] {
    remote::Unwrapper unwrapper(sample_key().digest(), anyone, kLargestEntry, in_memory);
    unwrapper.feed(input.substr(0, input.size() / 2));
    unwrapper.feed(input.substr(input.size() / 2));
    read_all_of(std::move(unwrapper).finish());
  });
}

void parse_pack(std::string_view input) {
  std::string bytes(input);
  std::uint64_t index = bytes.size();
  reseal<pack::Header>(bytes, 0, [&](pack::Header& header) {
    header.file_size = bytes.size();
    header.checksum = header.expected_checksum();
    index = header.index_offset;
  });
  for (std::uint64_t number = 0; index < bytes.size(); index += sizeof(pack::Slot), ++number) {
    reseal<pack::Slot>(bytes, index,
                       [&](pack::Slot& slot) { slot.checksum = slot.expected_checksum(number); });
  }
  static const os::ScratchDirectory scratch;
  const std::filesystem::path path = scratch.path() / "pack";
  os::unlink(path);
  os::create_exclusive(path, 0600).write_at(0, bytes);
  pack::Pack opened(path, {.trust = {}, .store = {}, .largest_entry = kLargestEntry, .place = {}});
  may_refuse<remote::Fault>([&] {
    std::vector<Digest> keys = opened.list().keys;
    keys.push_back({});
    for (const Digest& key : keys)
      may_refuse<wire::Malformed>([&] { read_all_of(opened.get(key)); });
  });
}

void parse_lease(std::string_view input) {
  if (const auto record = lease::Record::parse(input)) {
    require(lease::Record::parse(record->encode()).value().token == record->token);
  }
}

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

void parse_depfile(std::string_view input) {
  may_refuse<exec::Uncacheable>([&] { exec::parse_depfile(input); });
}

void parse_flags(std::string_view input) {
  const exec::Words words = exec::unquote(input);
  exec::include_directories(words);
  for (const std::string& word : words) exec::possible_paths(word);
}

void parse_directives(std::string_view input) { kernel::directives_in(input); }

void parse_listing(std::string_view input) {
  may_refuse<wire::Malformed>([&] {
    const mirror::Listing listing = mirror::decode(input);
    require(mirror::decode(mirror::encode(listing)) == listing);
  });
}

struct Parser {
  std::string_view name;
  void (*parse)(std::string_view);
  Inputs samples;
};

std::vector<Parser> parsers() {
  const mirror::Listing listing{{"a/b", {.size = 1, .content = std::string(32, 'x')}},
                                {"a/c", {.kind = mirror::Record::Kind::link, .content = "../b"}}};
  return {
      {"entry", parse_entry, {std::string(sample_entry()->bytes())}},
      {"parcel", parse_parcel, {sample_parcel(Codec::none), sample_parcel(Codec::zstd)}},
      {"pack", parse_pack, sample_packs()},
      {"lease", parse_lease, {lease::Record::for_this_process({}).encode()}},
      {"url",
       parse_url,
       {"rediss://u:p%40@[::1]:1/2?ttl=1d&readonly /a.hotpack file:///a",
        "s3://b/p?endpoint=http://h&region=r https://h?layout=bazel&token=t hf://datasets/o/r@v"}},
      {"size", parse_size, {"1.5 GiB", "250ms", "18446744073709551615"}},
      {"depfile", parse_depfile, {"a.o: a\\ b.c \\\n $$c.h # d\nc.h:\n"}},
      {"flags", parse_flags, {R"(-I a -isystem=b '-Wl,-T,c d' "e\"" sh -c 'f >>g')"}},
      {"directives", parse_directives, {"# /**/ include \\\n<a>\nR\"x(\n#if __has_include(\"b\")"}},
      {"listing", parse_listing, {mirror::encode(listing)}},
  };
}

/// Without a name it lists the parsers, and exits.
auto choose_parser() {
  const auto name = os::environment("FUZZ_PARSER");
  for (const Parser& parser : parsers()) {
    if (!name) fmt::print("{}\n", parser.name);
    if (parser.name != name) continue;
    const std::string corpus = os::environment("FUZZ_CORPUS").value();
    for (std::size_t i = 0; i < parser.samples.size(); ++i) {
      const std::string path = fmt::format("{}/sample-{}", corpus, i);
      os::unlink(path);
      os::create_exclusive(path, 0600).write_at(0, parser.samples[i]);
    }
    return parser.parse;
  }
  if (name) fmt::print(stderr, "there is no parser '{}'\n", *name);
  std::exit(name ? 2 : 0);
}

void (*chosen)(std::string_view) = nullptr;

}  // namespace
}  // namespace hotstart::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  hotstart::fuzz::chosen = hotstart::fuzz::choose_parser();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  hotstart::fuzz::chosen({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
