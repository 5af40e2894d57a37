#include "core/entry/format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <limits>

#include "base/encoding/wire.hpp"

namespace hotstart::entry {
namespace {

using wire::Malformed;

constexpr std::uint64_t kEnd = 0;
constexpr std::uint64_t kKeySection = 1;
constexpr std::uint64_t kMembersSection = 2;
constexpr std::uint64_t kInputsSection = 3;
constexpr std::uint64_t kProducerSection = 4;
constexpr std::uint64_t kConcealedSection = 5;
constexpr std::uint64_t kVariantSection = 6;
constexpr std::uint64_t kAdapterSection = 7;
constexpr std::uint64_t kSubjectSection = 8;

constexpr std::size_t kChecksummedFrom = offsetof(Header, version);
constexpr std::uint64_t kLongestTime = std::numeric_limits<std::int64_t>::max();

std::vector<Member> parse_members(wire::Reader table, std::uint64_t body_size) {
  const std::uint64_t count = table.number();
  if (count > kMaxMembers) throw Malformed("it has too many members");
  std::vector<Member> members;
  members.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    const Member member{table.string(), static_cast<std::uint32_t>(table.number() & 0777),
                        table.number(), table.number()};
    if (member.offset > body_size || member.size > body_size - member.offset) {
      throw Malformed("a member lies outside it");
    }
    if (i > 0 && member.name <= members.back().name)
      throw Malformed("its members are out of order");
    members.push_back(member);
  }
  return members;
}

std::string encode_sections(const Head& head) {
  std::string table;
  wire::put_number(table, head.members.size());
  for (const Member& member : head.members) {
    wire::put_string(table, member.name);
    wire::put_number(table, member.mode);
    wire::put_number(table, member.offset);
    wire::put_number(table, member.size);
  }
  std::string sections;
  const auto put = [&](std::uint64_t type, std::string_view payload) {
    if (payload.empty()) return;
    wire::put_number(sections, type);
    wire::put_string(sections, payload);
  };
  put(kAdapterSection, head.adapter);
  put(kKeySection, head.key_record);
  put(kMembersSection, table);
  put(kInputsSection, head.inputs);
  put(kProducerSection, head.producer);
  put(kSubjectSection, head.subject);
  if (head.is_concealed) put(kConcealedSection, "\1");
  if (head.variant_of) {
    put(kVariantSection, std::string(wire::bytes_of(*head.variant_of)).append(head.conditions));
  }
  return sections;
}

}  // namespace

Header Header::parse(std::string_view bytes, std::uint64_t file_size) {
  if (bytes.size() < sizeof(Header)) {
    throw Malformed(fmt::format("it has only {} bytes", bytes.size()));
  }
  const auto header = wire::Reader(bytes).plain<Header>();
  if (header.magic != kMagic) throw Malformed("it does not start as an entry does");
  if (header.version != kVersion) throw Malformed("it has another format version");
  if (header.codec != kUncompressed) throw Malformed("it has an unknown compression");
  if (header.head_size < sizeof(Header) || header.head_size > kMaxHeadSize ||
      header.compile_nanoseconds > kLongestTime || header.created_nanoseconds > kLongestTime) {
    throw Malformed("its header is impossible");
  }
  if (header.head_size > file_size || header.body_size != file_size - header.head_size) {
    throw Malformed(fmt::format("it has {} bytes instead of {}", file_size,
                                header.head_size + header.body_size));
  }
  return header;
}

Head Head::parse(std::string_view bytes, std::uint64_t file_size) {
  Head head;
  head.header = Header::parse(bytes, file_size);
  bytes = wire::Reader(bytes).bytes(head.header.head_size);
  if (checksum(bytes.substr(kChecksummedFrom)) != head.header.head_checksum) {
    throw Malformed("the checksum of its head is wrong");
  }
  for (wire::Reader sections(bytes.substr(sizeof(Header))); !sections.done();) {
    const std::uint64_t type = sections.number();
    if (type == kEnd) break;
    const std::string_view payload = sections.string();
    if (type == kKeySection) {
      head.key_record = payload;
    } else if (type == kMembersSection) {
      head.members = parse_members(wire::Reader(payload), head.header.body_size);
    } else if (type == kInputsSection) {
      head.inputs = payload;
    } else if (type == kProducerSection) {
      head.producer = payload;
    } else if (type == kConcealedSection) {
      head.is_concealed = true;
    } else if (type == kVariantSection) {
      head.variant_of = wire::Reader(payload).plain<Digest>();
      head.conditions = payload.substr(sizeof(Digest));
    } else if (type == kAdapterSection) {
      head.adapter = payload;
    } else if (type == kSubjectSection) {
      head.subject = payload;
    }
  }
  return head;
}

void Head::lay_out() {
  std::uint64_t end = 0;
  for (Member& member : members) {
    member.offset = round_up(end, alignment_for(member.size));
    end = member.offset + member.size;
  }
  header.body_size = end;
  measure();
}

void Head::measure() {
  std::uint64_t largest = 0;
  for (const Member& member : members) largest = std::max(largest, member.size);
  header.head_size =
      round_up(sizeof(Header) + encode_sections(*this).size(), alignment_for(largest));
}

std::string Head::encode() const {
  std::string bytes = std::string(wire::bytes_of(header)) + encode_sections(*this);
  bytes.resize(header.head_size);
  const Checksum sum = checksum(std::string_view(bytes).substr(kChecksummedFrom));
  return bytes.replace(offsetof(Header, head_checksum), sizeof sum, wire::bytes_of(sum));
}

std::string_view adapter_at_start(std::string_view bytes) noexcept {
  try {
    wire::Reader sections(bytes);
    sections.bytes(sizeof(Header));
    if (sections.number() == kAdapterSection) return sections.string();
  } catch (const Malformed&) {
    // It names none.
  }
  return {};
}

}  // namespace hotstart::entry
