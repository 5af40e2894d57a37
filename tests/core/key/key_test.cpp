#include "hotstart/key.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>
#include <unordered_map>
#include <unordered_set>

#include "core/key/access.hpp"
#include "core/key/encoding.hpp"
#include "core/key/key_data.hpp"
#include "hotstart/error.hpp"
#include "support/expect.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::test {
namespace {

using nlohmann::json;

static_assert(!std::is_constructible_v<Value, int*>, "an address must never reach a key");
static_assert(!std::is_constructible_v<Value, void (*)()>);
static_assert(!std::is_constructible_v<Value, std::filesystem::path>);
static_assert(!std::is_constructible_v<Value, std::unordered_set<int>>, "its order is arbitrary");

std::string shown(const Value& value) { return key::describe(detail::Access::encoding(value)); }

Value from_json(const json& item, const TempDir& dir) {
  if (item.is_null()) return {};
  if (item.is_boolean()) return item.get<bool>();
  if (item.is_string()) return item.get<std::string>();
  if (item.is_array()) {
    std::vector<Value> items;
    for (const json& inner : item) items.push_back(from_json(inner, dir));
    return Value::list(items);
  }
  const std::string& kind = item.begin().key();
  const json& content = item.begin().value();
  if (kind == "typed")
    return Value::typed(content[0].get<std::string>(), from_json(content[1], dir));
  if (kind == "map") {
    std::vector<std::pair<Value, Value>> pairs;
    for (const json& pair : content)
      pairs.emplace_back(from_json(pair[0], dir), from_json(pair[1], dir));
    return Value::map(pairs);
  }
  std::string text;
  if (kind == "repeat") {
    for (int i = 0; i < content[1].get<int>(); ++i) text += content[0].get<std::string>();
    return text;
  }
  text = content.get<std::string>();
  if (kind == "int")
    return text.starts_with('-') ? Value(std::stoll(text)) : Value(std::stoull(text));
  if (kind == "float") return std::stod(text);
  if (kind == "file") return File(write_file(dir / "file", text));
  std::vector<std::byte> bytes;
  for (std::size_t i = 0; i < text.size(); i += 2) {
    bytes.push_back(static_cast<std::byte>(std::stoi(text.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

// The digests are constants, so they hold whatever a process's addresses and hash seeds are.
TEST(Key, MatchesTheSharedVectors) {
  const TempDir dir;
  const json vectors = json::parse(read_file(VECTORS));
  ASSERT_GT(vectors.size(), 30U);
  for (const json& vector : vectors) {
    std::vector<Key::Field> fields;
    for (const auto& field : vector["fields"].items()) {
      fields.push_back({field.key(), from_json(field.value(), dir)});
    }
    EXPECT_EQ(Key(vector["name"].get<std::string>(), fields).hex(),
              vector["digest"].get<std::string>())
        << vector.dump().substr(0, 200);
  }
}

TEST(Key, IgnoresTheOrderOfFieldsAndOfMaps) {
  EXPECT_EQ(Key("k", {{"a", 1}, {"b", 2}}), Key("k", {{"b", 2}, {"a", 1}}));
  EXPECT_EQ(Key("k", {{"b", 2}}).with("a", 1), Key("k", {{"a", 1}, {"b", 2}}));
  const std::map<std::string, int> ordered{{"x", 1}, {"yy", 2}, {"z", 3}};
  const std::unordered_map<std::string, int> unordered(ordered.begin(), ordered.end());
  EXPECT_EQ(Value(ordered), Value(unordered));
}

TEST(Key, KeepsALongFieldWhenItIsExtended) {
  const std::string source(5000, 's');
  EXPECT_EQ(Key("k", {{"source", source}}).with("a", 1), Key("k", {{"source", source}, {"a", 1}}));
}

TEST(Key, TakesCppTypesByTheirMeaning) {
  enum class Layout : std::uint8_t { rows = 1 };
  EXPECT_EQ(Value(1), Value(std::uint8_t{1}));
  EXPECT_EQ(Value(-1), Value(std::int8_t{-1}));
  EXPECT_EQ(Value(Layout::rows), Value(1L));
  EXPECT_EQ(Value(0.5F), Value(0.5));
  EXPECT_EQ(Value("a"), Value(std::string_view("a")));
  EXPECT_EQ(Value(std::optional<int>()), Value(nullptr));
  EXPECT_EQ(Value(std::vector<std::string>{"-O1", "-g"}), Value::list({"-O1", "-g"}));
  EXPECT_EQ(Value(std::vector<bool>{true, false}), Value::list({true, false}));
  EXPECT_EQ(Value(std::vector<std::vector<int>>{{1}, {}}),
            Value::list({Value::list({1}), Value::list({})}));
  EXPECT_NE(Value(-1), Value(~std::uint64_t{0}));
  EXPECT_EQ(key::big_integer(true, std::string_view("\0\0\1\0", 4)), Value(-256));
  EXPECT_EQ(key::big_integer(false, ""), Value(0));
  for (std::size_t size = 1; size <= 8; ++size) {
    EXPECT_EQ(key::big_integer(false, std::string(size, '\xff')),
              Value(~std::uint64_t{0} >> (64 - (8 * size))));
    EXPECT_EQ(key::big_integer(true, '\1' + std::string(size - 1, '\0')),
              Value(-(std::int64_t{1} << (8 * (size - 1)))));
  }
}

TEST(Key, SaltCannotBeImitatedByAField) {
  const Key plain("k", {{"a", 1}});
  EXPECT_NE(key::salted(plain, "s"), plain);
  EXPECT_NE(key::salted(plain, "s"), key::salted(plain, "t"));
  EXPECT_THROW((void)plain.with("", "s"), UsageError);
}

TEST(Key, RecordsItsFieldsForPeopleToRead) {
  const Key key("matmul", {{"flags", Value::list({"-O3", -4, 2.0, nullptr})},
                           {"source", std::string(2000, 'x')},
                           {"tile", Value::typed("Tile", Value::map({{"m", true}}))}});
  const key::Record record = key::parse_record(detail::Access::data(key).record);
  EXPECT_EQ(record.name, "matmul");
  ASSERT_EQ(record.fields.size(), 3U);
  EXPECT_EQ(key::describe(record.fields[0].encoding), R"(["-O3", -4, 2.0, none])");
  EXPECT_TRUE(has(key::describe(record.fields[1].encoding), "long(2003 bytes"));
  EXPECT_EQ(key::describe(record.fields[2].encoding), R"(Tile({"m": true}))");
}

TEST(Key, RefusesWhatIsAmbiguousOrBeyondTheLimits) {
  const auto refusal = [](auto make) { return message_of<UsageError>(make); };
  EXPECT_TRUE(has(refusal([] { Key("k", {{"a", 1}, {"a", 2}}); }), "field 'a' twice"));
  EXPECT_TRUE(has(refusal([] { Value::map({{"a", 1}, {"a", 2}}); }), "\"a\" twice"));
  EXPECT_TRUE(has(refusal([] { Key(""); }), "1 to 1024 bytes"));
  EXPECT_TRUE(has(refusal([] { Key("k", {{std::string(1025, 'n'), 1}}); }), "has 1025"));

  std::vector<Key::Field> fields;
  while (fields.size() < key::kMaxFields) fields.push_back({std::to_string(fields.size()), 0});
  const Key full("k", fields);
  EXPECT_TRUE(has(refusal([&] { (void)full.with("more", 0); }), "more than 4096"));

  Value nested = 0;
  for (std::size_t depth = 0; depth < key::kMaxDepth; ++depth) nested = Value::list({nested});
  EXPECT_TRUE(has(shown(nested), "[[0]]"));
  EXPECT_TRUE(has(refusal([&] { Value::list({nested}); }), "more than 64 deep"));

  const auto double_fifty_times = [](Value value) {
    for (int round = 0; round < 50; ++round) value = Value::list({value, value});
  };
  EXPECT_TRUE(has(refusal([&] { double_fifty_times(0); }), "more than 4,194,304 parts"));
  EXPECT_NO_THROW(Value::list({std::string(4 * key::kMaxValues, 'l')}));
}

/// A value, and a rendering of it that owes nothing to the encoding. The alphabet is tiny and holds
/// the encoding's own tags and lengths, so that values which could be confused are common.
struct Sample {
  Value value;
  std::string model;
};

std::string pick_text() {
  const std::string alphabet("sln\0\1\2", 6);
  std::string text;
  for (int i = *rc::gen::inRange(0, 4); i > 0; --i) text += *rc::gen::elementOf(alphabet);
  return text;
}

Sample pick_sample(int depth) {
  const int small = *rc::gen::resize(100, rc::gen::inRange(-1, 3));
  const std::string text = pick_text();
  switch (*rc::gen::resize(100, rc::gen::inRange(0, depth > 0 ? 9 : 6))) {
    case 0:
      return {nullptr, "none"};
    case 1:
      return {small > 0, small > 0 ? "true" : "false"};
    case 2:
      return {small, "int" + std::to_string(small)};
    case 3:
      return {small * 0.0, "float" + std::to_string(small * 0.0)};
    case 4:
      return {text, "text<" + text + ">"};
    case 5:
      return {std::as_bytes(std::span(text)), "bytes<" + text + ">"};
    default:
      break;
  }
  const Sample a = pick_sample(depth - 1);
  const Sample b = pick_sample(depth - 1);
  if (small < 0) return {Value::typed(text, a.value), "typed<" + text + ">(" + a.model + ")"};
  if (small == 0) return {Value::map({{a.value, b.value}}), "{" + a.model + ":" + b.model + "}"};
  if (small == 1) return {Value::list({a.value}), "[" + a.model + "]"};
  return {Value::list({a.value, b.value}), "[" + a.model + "," + b.model + "]"};
}

TEST(Key, DistinctKeysNeverShareAnEncoding) {
  std::map<std::string, std::string> model_of_record;
  EXPECT_TRUE(rc::check([&] {
    for (int round = 0; round < 20; ++round) {
      const std::string name = "s" + pick_text();
      std::map<std::string, Sample> samples;
      for (int i = *rc::gen::inRange(0, 3); i > 0; --i) samples["s" + pick_text()] = pick_sample(2);
      std::vector<Key::Field> fields;
      std::string model = name;
      for (const auto& [field, sample] : samples) {
        fields.push_back({field, sample.value});
        model += ";" + field + "=" + sample.model;
      }
      const Key key(name, fields);
      RC_ASSERT(model_of_record.emplace(detail::Access::data(key).record, model).first->second ==
                model);
    }
  }));
  EXPECT_GT(model_of_record.size(), 1000U);
}

TEST(Host, IsShortEnoughToBeRecordedAndNamesTheLibc) {
  EXPECT_LE(detail::Access::encoding(host()).size(), key::kMaxRecordedValue);
  EXPECT_TRUE(has(shown(host()), "\"libc\": \"glibc 2."));
}

#if defined(__x86_64__)
TEST(Host, AgreesWithTheCompilersViewOfTheCpu) {
  std::string text = shown(host());
  std::ranges::replace(text, '"', ' ');
  std::istringstream words(text);
  const std::set<std::string> features{std::istream_iterator<std::string>(words), {}};
#define EXPECT_FEATURE(name) \
  EXPECT_EQ(features.contains(name), static_cast<bool>(__builtin_cpu_supports(name))) << (name)
  EXPECT_FEATURE("sse4.2");
  EXPECT_FEATURE("popcnt");
  EXPECT_FEATURE("avx");
  EXPECT_FEATURE("avx2");
  EXPECT_FEATURE("fma");
  EXPECT_FEATURE("bmi2");
  EXPECT_FEATURE("sse4a");
  EXPECT_FEATURE("xop");
  EXPECT_FEATURE("gfni");
  EXPECT_FEATURE("avx512f");
  EXPECT_FEATURE("avx512cd");
  EXPECT_FEATURE("avx512vl");
  EXPECT_FEATURE("avx512vnni");
  EXPECT_FEATURE("avx512vpopcntdq");
  EXPECT_FEATURE("avx512bf16");
  EXPECT_FEATURE("avx512vp2intersect");
}
#endif

}  // namespace
}  // namespace hotstart::test
