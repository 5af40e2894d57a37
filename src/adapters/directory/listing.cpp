#include "adapters/directory/listing.hpp"

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "base/encoding/sha256.hpp"
#include "base/encoding/wire.hpp"

namespace hotstart::directory {
namespace {

/// Half of the default budget of entries, of which each file takes one.
constexpr std::size_t kMaxRecords = 100'000;
/// A host that has been away for longer may bring a removed file back.
constexpr os::Duration kRemovalsLast = std::chrono::days(30);
constexpr std::size_t kMaxPathSize = 4095;

/// Names with single slashes between, none of which is `.` or `..`.
bool only_descends(std::string_view path) {
  if (path.size() > kMaxPathSize || path.find('\0') != std::string_view::npos) return false;
  for (;;) {
    const std::string_view name = path.substr(0, path.find('/'));
    if (name.empty() || name == "." || name == "..") return false;
    if (name.size() == path.size()) return true;
    path.remove_prefix(name.size() + 1);
  }
}

bool is_valid(std::string_view path, const ListedFile& record) {
  if (!only_descends(path)) return false;
  if (record.kind == ListedFile::Kind::link) return stays_inside(path, record.content);
  return record.kind == ListedFile::Kind::removed ||
         record.content.size() == sizeof(Sha256::Result);
}

}  // namespace

bool ListedFile::same_as(const ListedFile& other) const noexcept {
  return kind == other.kind && mode == other.mode && modified == other.modified &&
         size == other.size && content == other.content;
}

void merge_into(Listing& listing, Listing other) {
  if (listing.empty()) return listing.swap(other);
  listing.merge(other);
  for (auto& [path, record] : other) {
    if (ListedFile& present = listing[path]; present < record) present = std::move(record);
  }
}

void trim(Listing& listing, os::Duration now) {
  std::erase_if(listing, [&](const auto& item) {
    return item.second.kind == ListedFile::Kind::removed &&
           item.second.modified < now - kRemovalsLast;
  });
  if (listing.size() <= kMaxRecords) return;
  std::vector<Listing::const_iterator> records;
  for (auto next = listing.cbegin(); next != listing.cend(); ++next) records.push_back(next);
  const auto oldest = records.begin() + kMaxRecords;
  std::ranges::nth_element(records, oldest, std::greater(),
                           [](auto record) { return record->second.revision; });
  std::for_each(oldest, records.end(), [&](auto record) { listing.erase(record); });
}

std::string encode(const Listing& listing) {
  std::string bytes;
  for (const auto& [path, record] : listing) {
    wire::put_string(bytes, path);
    wire::put_number(bytes, static_cast<std::uint64_t>(record.kind));
    wire::put_number(bytes, record.revision);
    wire::put_number(bytes, record.mode);
    wire::put_number(bytes, static_cast<std::uint64_t>(record.modified.count()));
    wire::put_number(bytes, record.size);
    wire::put_string(bytes, record.content);
  }
  return bytes;
}

Listing decode(std::string_view bytes) {
  Listing listing;
  for (wire::Reader reader(bytes); !reader.done();) {
    const std::string_view path = reader.string();
    const std::uint64_t kind = reader.number();
    if (kind > static_cast<std::uint64_t>(ListedFile::Kind::removed)) {
      throw wire::Malformed("a record is of an unknown kind");
    }
    ListedFile record{.revision = reader.number(),
                      .kind = static_cast<ListedFile::Kind>(kind),
                      .mode = static_cast<std::uint32_t>(reader.number() & 0777),
                      .modified = os::Duration(static_cast<std::int64_t>(reader.number())),
                      .size = reader.number(),
                      .content = std::string(reader.string())};
    if (!is_valid(path, record)) throw wire::Malformed("a record names no file of the directory");
    listing.emplace_hint(listing.end(), path, std::move(record));
  }
  return listing;
}

// A `..` after a name could climb from wherever a link of that name leads, so all must come first.
bool stays_inside(std::string_view path, std::string_view target) {
  for (auto depth = std::ranges::count(path, '/'); depth > 0; --depth) {
    if (target == "..") return true;
    if (!target.starts_with("../")) break;
    target.remove_prefix(3);
  }
  return target == "." || only_descends(target);
}

std::string_view parent_of(std::string_view path) noexcept {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

constexpr std::string_view kListingMember = "listing";

bool is_listing(std::string_view name, const entry::Head& head) noexcept {
  return (name == "directory" || name == "xla.directory") && head.members.size() == 1 &&
         head.members.front().name == kListingMember;
}

Listing listing_in(std::string_view rows) {
  try {
    return decode(rows);
  } catch (const wire::Malformed&) {
    return {};
  }
}

entry::Set set_of(const Key& scope, const Listing& listing) {
  return entry::Set::make(scope, kListingMember, encode(listing), merge_listings);
}

std::optional<std::string> merge_listings(std::string_view stored, std::string_view added) {
  Listing listing = listing_in(stored);
  const std::string before = encode(listing);
  merge_into(listing, decode(added));
  trim(listing, os::wall_now());
  std::string after = encode(listing);
  return after != before ? std::optional(std::move(after)) : std::nullopt;
}

}  // namespace hotstart::directory
