// The small files and records beside the entries.

#include <elf.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/cache/rejections.hpp"
#include "core/disk/ledger.hpp"
#include "core/entry/draft.hpp"
#include "core/key/title.hpp"
#include "hotstart/detail/build_id.hpp"
#include "insight/sinks/counters.hpp"
#include "insight/why/explanation.hpp"
#include "insight/why/remote_index.hpp"
#include "insight/why/similarity.hpp"
#include "parser.hpp"
#include "remote/packed/pack_index.hpp"
#include "remote/s3/aws_profile.hpp"
#include "remote/store.hpp"
#include "transfer/label.hpp"

namespace hotstart::fuzz {
namespace {

const disk::Layout& layout() {
  static const disk::Layout made = [] {
    disk::Layout fresh(scratch() / "cache", 0600);
    os::make_directories(sinks::counters_path(fresh), 0700);
    return fresh;
  }();
  return made;
}

std::string with_checksum(std::string_view bytes) {
  return std::string(wire::bytes_of(checksum(bytes))).append(bytes);
}

std::string sample_journal() {
  why::Journal journal(layout());
  const Key other("kernel", {{"flags", Value::list({"-O2", -4, 0.5, false, nullptr})},
                             {"function", Value::list({"a b", 1})},
                             {"tile", Value::map({{"m", Value::typed("Size", "a b c")}})}});
  for (const Key& key : {sample_key(), other}) {
    journal.take({.kind = events::Event::Kind::rejected, .key = &key, .text = "bad"});
  }
  return os::read_file(why::misses_path(layout())).value();
}

/// The journal, and the comparison of the keys in it.
void parse_misses(std::string_view input) {
  constexpr std::string_view kMagic = "\xffmiss";
  std::string bytes(input);
  for (std::size_t at = 0; (at = input.find(kMagic, at)) != std::string_view::npos;) {
    at += kMagic.size();
    may_refuse<wire::Malformed>([&] {
      wire::Reader event(input.substr(at));
      event.plain<Checksum>();
      reseal<Checksum>(bytes, at, [&](Checksum& check) { check = checksum(event.string()); });
    });
  }
  write_file(why::misses_path(layout()), bytes);
  const std::vector<why::JournalRow> events = why::read_journal(layout());
  for (const why::JournalRow& event : events) {
    why::Explanation explanation{.key = event.key, .time = event.time, .cause = event.cause};
    may_refuse<wire::Malformed>([&] {
      const key::Record wanted = key::parse_record(event.record);
      explanation.title = key::title_of(wanted, "");
      const key::Record stored = key::parse_record(events.front().record);
      explanation.nearest = {.place = "here", .differences = why::compare(stored, wanted)};
      why::similarity_of(event.record);
    });
    require(explanation.text().find('\x1b') == std::string::npos);
  }
}

entry::BlobPtr entry_with(const char* member, std::string_view content) {
  static const Key key(transfer::Label::kKeyName, {{"label", "job"}});
  const Files files{{member, std::string(content)}};
  return entry::Draft(key, files, {}, {}).to_memory();
}

void parse_label(std::string_view input) {
  may_refuse<wire::Malformed>([&] {
    const transfer::Label stored(entry_with("keys", input));
    transfer::Label label = stored.with_only(std::span(&sample_key().digest(), 1));
    label.absorb(stored);
    const std::vector<Digest> keys = transfer::Label(label.blob()).keys();
    require(keys == label.keys() && std::set(keys.begin(), keys.end()).size() == keys.size());
  });
}

void parse_remote_index(std::string_view input) {
  const why::Trace added{.key = sample_key().digest()};
  const auto index = why::index_of(std::array{added}).added_to(entry_with("traces", input));
  require(std::ranges::count(why::traces_in(index ? rows_of(index) : input), added.key,
                             &why::Trace::key) > 0);
}

void parse_pack_index(std::string_view input) {
  may_refuse<wire::Malformed>([&] {
    const std::string bytes = "hotstart hub 1\n\n" + with_checksum(input);
    const auto index = remote::PackIndex::parse(bytes);
    for (const auto& row : index.rows()) require(index.find(row.extent.key) == &row);
    require(index.encode() == bytes);
  });
}

void parse_counters(std::string_view input) {
  std::string slot(wire::bytes_of(checksum(input)));
  wire::put_string(slot, input);
  write_file(sinks::counters_path(layout()) + "0", slot);
  sinks::Counters::read(layout());
}

void parse_ledger(std::string_view input) {
  std::string rows(input);
  rows.resize(std::size_t{16} * disk::kShards);
  write_file(layout().usage(), rows + std::string(wire::bytes_of(checksum(rows))));
  disk::Ledger ledger(layout());
  ledger.add(0, {.entries = 1, .bytes = 1000});
  require(ledger.total().entries >= 0 && ledger.total().bytes >= 0);
}

void parse_rejected(std::string_view input) {
  write_file(layout().rejected(), input);
  detail::Rejections rejections;
  rejections.keep_in(layout(), false);
  require(!rejections.reason({}));
}

void parse_aws_profile(std::string_view input) {
  const std::string path = write_file(scratch() / "aws", input);
  ::setenv("AWS_CONFIG_FILE", path.c_str(), 1);
  ::setenv("AWS_SHARED_CREDENTIALS_FILE", path.c_str(), 1);
  may_refuse<Fault>([&] {
    const net::AwsProfile profile("p");
    require(profile.value("region").find('\n') == std::string::npos);
    require(net::bucket_url(profile.route("s3", "UNSET"), "b", "r").ends_with('/'));
  });
}

std::string sample_library() {
  Elf64_Ehdr header{};
  std::ranges::copy(std::string_view(ELFMAG), header.e_ident);
  header.e_phoff = sizeof header;
  header.e_phentsize = sizeof(Elf64_Phdr);
  header.e_phnum = 1;
  Elf64_Phdr segment{};
  segment.p_type = PT_NOTE;
  segment.p_offset = sizeof header + sizeof segment;
  segment.p_filesz = sizeof(Elf64_Nhdr) + 8;
  return std::string(wire::bytes_of(header))
      .append(wire::bytes_of(segment))
      .append(wire::bytes_of(Elf64_Nhdr{4, 4, NT_GNU_BUILD_ID}))
      .append("GNU\0abcd", 8);
}

void parse_library(std::string_view input) {
  const std::string id = detail::build_id_of(write_file(scratch() / "library", input));
  require(id.empty() || wire::is_hex(id));
}

const std::vector<Parser>& small_parsers() {
  static const std::vector<Parser> all{
      {"label", parse_label, {std::string(40, 'a') + std::string(40, '\0')}},
      {"remote index", parse_remote_index, {std::string(sizeof(why::Trace), 'a')}},
      {"pack index", parse_pack_index, {std::string(64, 'a') + std::string(64, 'b')}},
      {"counters", parse_counters, {"\x01\x02\x81\x82\x04\x09"}},
      {"ledger", parse_ledger, {std::string(32, '\0')}},
      {"AWS profile",
       parse_aws_profile,
       {"[profile p]\nregion = r\ns3 =\n  a = b\n# c\n[p]\n",
        "[profile p]\nservices = s\n[services s]\ns3 =\n endpoint_url = http://h\n"}},
      {"build ID", parse_library, {sample_library()}},
      {"rejected", parse_rejected, {std::string(56, '\0')}},
  };
  return all;
}

/// The first byte chooses among them.
void parse_small(std::string_view input) {
  if (input.empty()) return;
  const std::size_t choice = static_cast<std::uint8_t>(input[0]) % small_parsers().size();
  small_parsers()[choice].parse(input.substr(1));
}

}  // namespace

std::vector<Parser> bookkeeping_parsers() {
  Inputs samples;
  for (char choice = 0; const Parser& parser : small_parsers()) {
    for (const std::string& sample : parser.samples) samples.push_back(choice + sample);
    ++choice;
  }
  return {{"misses", parse_misses, {sample_journal()}}, {"small", parse_small, std::move(samples)}};
}

}  // namespace hotstart::fuzz
