// The formats in which entries are stored and sent.

#include <algorithm>
#include <cstddef>

#include "adapters/directory/listing.hpp"
#include "core/entry/draft.hpp"
#include "core/entry/travel.hpp"
#include "core/entry/variants.hpp"
#include "core/key/concealment.hpp"
#include "core/key/encoding.hpp"
#include "core/lease/record.hpp"
#include "core/pack/pack.hpp"
#include "core/pack/writer.hpp"
#include "core/parcel/parcel.hpp"
#include "parser.hpp"

namespace hotstart::fuzz {
namespace {

using parcel::Codec;

constexpr std::uint64_t kLargestEntry = 1 << 20;

entry::BlobPtr sample_entry() {
  std::string conditions;
  wire::put_string(conditions,
                   entry::Condition{entry::Condition::Kind::value, 1, "a", "b", "c"}.encode());
  const Files files{{"a", std::string(300, 'a')}, {"b", ""}};
  return entry::Draft(sample_key(), files, {Digest{}, conditions, {}}, {}).to_memory();
}

std::string sample_parcel(Codec codec) {
  return std::string(parcel::wrap(*sample_entry(), codec, {}, {}).view());
}

Inputs sample_packs() {
  Inputs packs;
  for (const Codec codec : {Codec::none, Codec::zstd}) {
    pack::Writer writer(scratch() / "pack", 0600);
    writer.add(sample_parcel(codec));
    writer.seal();
    packs.push_back(os::read_file(scratch() / "pack").value());
  }
  return packs;
}

void read_all_of(const entry::BlobPtr& blob) {
  if (!blob) return;
  for (const entry::Member& member : blob->head().members) {
    require(blob->find(member.name) == &member);
    static_cast<void>(checksum(blob->content(member)));
  }
  entry::conditions_of(entry::concealed(blob)->head());
  for (const auto& field : key::parse_record(blob->head().key_record).fields) {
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
      [&] { read_all_of(entry::Blob::verify(std::move(buffer), sample_key().digest())); });
}

void parse_parcel(std::string_view input) {
  const parcel::Trust anyone;
  const entry::Spool::Place in_memory;
  may_refuse<wire::Malformed>([&] {
    parcel::Unwrapper unwrapper(sample_key().digest(), anyone, kLargestEntry, in_memory);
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
  const std::string path = write_file(scratch() / "pack", bytes);
  pack::Pack opened(path, {.trust = {}, .largest_entry = kLargestEntry, .place = {}});
  may_refuse<Fault>([&] {
    std::vector<Digest> keys = opened.list().keys;
    keys.push_back({});
    for (const Digest& key : keys)
      may_refuse<wire::Malformed>([&] { read_all_of(opened.get(key)); });
  });
}

void parse_key_record(std::string_view input) {
  std::string hidden;
  may_refuse<wire::Malformed>([&] { hidden = key::concealed(input); });
  if (hidden.empty()) return;
  require(key::concealed(hidden) == hidden);
  require(key::concealed(key::revealed(hidden, key::parse_record(input))) == hidden);
}

void parse_lease(std::string_view input) {
  if (const auto record = lease::HolderRecord::parse(input)) {
    require(lease::HolderRecord::parse(record->encode()).value().token == record->token);
  }
}

void parse_listing(std::string_view input) {
  may_refuse<wire::Malformed>([&] {
    const directory::Listing listing = directory::decode(input);
    require(directory::decode(directory::encode(listing)) == listing);
  });
}

void parse_variants(std::string_view input) {
  const entry::Set added = entry::Variants::set_of(sample_entry()->head());
  const std::string rows =
      entry::Variants::merge(input, rows_of(added.blob)).value_or(std::string(input));
  require(!entry::Variants::merge(rows, rows_of(added.blob)));
  may_refuse<wire::Malformed>([&] {
    entry::Variants variants(input);
    for (const auto& row : variants.rows()) variants.failure_of(row, {{}, {}});
  });
}

}  // namespace

std::vector<Parser> format_parsers() {
  const directory::Listing listing{
      {"a/b", {.size = 1, .content = std::string(32, 'x')}},
      {"a/c", {.kind = directory::ListedFile::Kind::link, .content = "../b"}}};
  return {
      {"entry", parse_entry, {std::string(sample_entry()->pieces()[0])}},
      {"variants",
       parse_variants,
       {std::string(rows_of(entry::Variants::set_of(sample_entry()->head()).blob))}},
      {"key", parse_key_record, {std::string(sample_entry()->head().key_record)}},
      {"parcel", parse_parcel, {sample_parcel(Codec::none), sample_parcel(Codec::zstd)}},
      {"pack", parse_pack, sample_packs()},
      {"lease", parse_lease, {lease::HolderRecord::for_this_process({}).encode()}},
      {"listing", parse_listing, {directory::encode(listing)}},
  };
}

}  // namespace hotstart::fuzz
