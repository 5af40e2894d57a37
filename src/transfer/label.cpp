#include "transfer/label.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "base/encoding/wire.hpp"
#include "core/entry/draft.hpp"
#include "core/key/key_data.hpp"

namespace hotstart::transfer {
namespace {

constexpr const char* kRowsMember = "keys";

std::int64_t seconds_now() {
  return std::chrono::floor<std::chrono::seconds>(os::wall_now()).count();
}

Key label_key(std::string_view name, std::string_view salt) {
  const Key plain(Label::kKeyName, {{"label", name}});
  return salt.empty() ? plain : key::salted(plain, salt);
}

}  // namespace

Label::Label(std::string_view name, std::string_view salt) : key_(label_key(name, salt)) {}

Label::Label(Key key, std::vector<Row> rows) : key_(std::move(key)), rows_(std::move(rows)) {
  tidy(rows_);
}

Label::Label(entry::BlobPtr blob) : key_(entry::key_of(*blob)), stored_(std::move(blob)) {
  const entry::Member* const member = stored_->find(kRowsMember);
  if (member == nullptr) throw wire::Malformed("it is not a label's list of keys");
  rows_ = parse(stored_->content(*member));
}

std::vector<Label::Row> Label::parse(std::string_view bytes) {
  if (bytes.size() > kMostKeys * sizeof(Row)) throw wire::Malformed("it has too many keys");
  std::vector<Row> rows;
  const std::int64_t now = seconds_now();
  for (wire::Reader reader(bytes); !reader.done();) {
    const auto row = reader.plain<Row>();
    // A host whose clock is years ahead must not make all other keys look old.
    rows.push_back({row.key, std::clamp<std::int64_t>(row.used, 0, now)});
  }
  tidy(rows);
  return rows;
}

bool Label::has_rows(const entry::Head& head) noexcept {
  return head.members.size() == 1 && head.members.front().name == kRowsMember;
}

std::optional<std::string> Label::merge(std::string_view stored, std::string_view added) {
  Label label("", "");
  os::attempt([&] { label.rows_ = parse(stored); });
  if (!label.absorb(Label(label.key_, parse(added)))) return std::nullopt;
  return std::string(wire::as_text(std::as_bytes(std::span(label.rows_))));
}

void Label::tidy(std::vector<Row>& rows) {
  std::multimap<std::int64_t, Digest, std::greater<>> latest_first;  // Ties keep their order.
  for (const Row& row : rows) latest_first.emplace(row.used, row.key);
  rows.clear();
  std::set<Digest> seen;
  for (const auto& [used, key] : latest_first) {
    if (rows.size() == kMostKeys || latest_first.begin()->first - used > kMemory.count()) break;
    if (seen.insert(key).second) rows.push_back({key, used});
  }
}

std::vector<Digest> Label::keys() const {
  std::vector<Digest> keys;
  keys.reserve(rows_.size());
  for (const Row& row : rows_) keys.push_back(row.key);
  return keys;
}

entry::BlobPtr Label::blob() const {
  if (stored_) return stored_;
  return entry::blob_of(key_, kRowsMember, wire::as_text(std::as_bytes(std::span(rows_))));
}

Label Label::with_only(std::span<const Digest> keys) const {
  const std::int64_t now = seconds_now();
  std::vector<Row> rows;
  for (const Digest& key : keys) {
    if (key != digest()) rows.push_back({key, now});
  }
  return Label(key_, std::move(rows));
}

Label Label::copy_in(entry::Tier& tier) const {
  try {
    if (entry::BlobPtr blob = tier.get(digest())) return Label(std::move(blob));
  } catch (const wire::Malformed&) {
    // It is replaced as if it were absent.
  }
  return with_only({});
}

bool Label::absorb(const Label& other) {
  if (empty()) {
    *this = other;
    return !empty();
  }
  std::vector<Row> merged = other.rows_;
  merged.insert(merged.end(), rows_.begin(), rows_.end());
  tidy(merged);

  std::map<Digest, std::int64_t> known;
  for (const Row& row : rows_) known.emplace(row.key, row.used);
  const auto is_news = [&](const Row& row) {
    const auto found = known.find(row.key);
    return found == known.end() || row.used - found->second > kPrecision.count();
  };
  if (std::ranges::none_of(merged, is_news)) return false;
  rows_ = std::move(merged);
  stored_.reset();
  return true;
}

}  // namespace hotstart::transfer
