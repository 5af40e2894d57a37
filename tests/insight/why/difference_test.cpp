#include "insight/why/difference.hpp"

#include <random>

#include "core/key/access.hpp"
#include "core/key/concealment.hpp"
#include "core/key/key_data.hpp"
#include "core/key/parts.hpp"
#include "core/key/title.hpp"
#include "insight/sinks/adapters.hpp"
#include "insight/why/fixture.hpp"
#include "insight/why/similarity.hpp"

namespace hotstart::test {
namespace {

const std::string& record_of(const Key& key) { return detail::Access::data(key).record; }

std::string changes(const Key& stored, const Key& wanted) {
  std::string text;
  for (const why::Difference& difference :
       why::compare(key::parse_record(record_of(stored)), key::parse_record(record_of(wanted)))) {
    text += (text.empty() ? "" : "\n") + difference.text;
  }
  return text;
}

std::string change(const Value& stored, const Value& wanted) {
  return changes(Key("k", {{"same", 1}, {"x", stored}}), Key("k", {{"same", 1}, {"x", wanted}}));
}

TEST(Difference, ShortValuesAreBothShownAndTheirTypesToldApart) {
  EXPECT_EQ(change(1, 1), "");
  EXPECT_EQ(change(64, 128), "x: 64 -> 128");
  EXPECT_EQ(change("sm_80", "sm_90"), "x: sm_80 -> sm_90");
  EXPECT_EQ(change(1, "1"), R"(x: 1 -> "1")");
  EXPECT_EQ(change(1, 1.0), "x: 1 -> 1.0");
  EXPECT_EQ(change("a b", "a  b"), R"(x: "a b" -> "a  b")");
  EXPECT_EQ(change(Value::list({4, 4}), Value::list({4, 8})), "x: [4, 4] -> [4, 8]");
  EXPECT_EQ(change(Value::typed("Mode", 1), Value::typed("Mode", 2)), "x: 1 -> 2");
  EXPECT_EQ(change(Value::typed("Mode", 1), Value::typed("Kind", 1)), "x: Mode(1) -> Kind(1)");
}

TEST(Difference, OfFlagsOnlyThoseThatDifferAreShown) {
  const Value flags = Value::list({"-g", "-O2", "-Wall"});
  EXPECT_EQ(change(flags, Value::list({"-g", "-O3", "-Wall"})), "x: -O2 -> -O3");
  EXPECT_EQ(change(flags, Value::list({"-O2", "-Wall"})), "x: lacks -g");
  EXPECT_EQ(change(flags, Value::list({"-g", "-g", "-O2", "-Wall"})), "x: adds -g");
  EXPECT_EQ(change(flags, Value::list({"-O3", "-Wall"})), "x: lacks -g -O2; adds -O3");
  EXPECT_EQ(change(flags, Value::list({"-O2", "-g", "-Wall"})),
            "x: the same items, in another order");
}

TEST(Difference, ItGoesDownIntoMapsAndLists) {
  const auto machine = [](const char* cpu) {
    return Key("k", {{"host", Value::map({{"arch", "x86_64"}, {"cpu", cpu}})}});
  };
  EXPECT_EQ(changes(machine("avx2 avx512f fma"), machine("avx2 fma")), "host.cpu: lacks avx512f");

  const auto tensors = [](int rows) {
    return Value::list({Value::map({{"dtype", "float32"}, {"shape", Value::list({8, 8})}}),
                        Value::map({{"dtype", "float32"}, {"shape", Value::list({rows, 8})}})});
  };
  EXPECT_EQ(change(tensors(4), tensors(16)), "x[1].shape: [4, 8] -> [16, 8]");
  EXPECT_EQ(change(Value::map({{1, true}}), Value::map({{"1", true}})),
            "x.1: unset -> true\nx[1]: true -> unset");
}

TEST(Difference, DigestsAreSaidToHaveChanged) {
  const TempDir temp;
  const Value one = File(write_file(temp / "a", "1"));
  const Value two = File(write_file(temp / "b", "2"));
  EXPECT_EQ(change(one, two), "x: the file's content changed");
  EXPECT_EQ(change(Value::list({one, one}), Value::list({one, two})),
            "x[1]: the file's content changed");
  EXPECT_EQ(change(std::string(2000, 'x'), std::string(2001, 'x')), "x changed");
  EXPECT_EQ(change(numbered(1).hex(), numbered(2).hex()), "x changed");
  EXPECT_EQ(changes(Key("k"), key::salted(Key("k"), "v2")), "(salt): unset -> v2");
}

TEST(Difference, AFrameworksOwnHashIsNamedOnlyWhenNothingElseDiffers) {
  const auto jax = [](const char* shapes, const char* program) {
    return Key("jax.f", {{"shapes", shapes}, {"program", program}});
  };
  EXPECT_EQ(changes(jax("f32[4]", "a"), jax("f32[8]", "b")), "shapes: f32[4] -> f32[8]");
  EXPECT_TRUE(has(changes(jax("f32[4]", "a"), jax("f32[4]", "b")), "program changed: the func"));
}

TEST(Difference, AMangledRecordIsComparedOrRefusedButNeverOverrun) {
  const Key key("exec", {{"outputs", Value::list({"a.o", 2.5})},
                         {"map", Value::map({{"a", Value::typed("T", Value::list({1, "b c"}))}})}});
  const key::Record sound = key::parse_record(record_of(key));
  std::mt19937 random(record_of(key).size());
  int refused = 0;
  constexpr int kRounds = 3000;
  for (int round = 0; round < kRounds; ++round) {
    std::string bytes = record_of(key);
    for (int i = 0; i <= round % 3; ++i) {
      bytes[random() % bytes.size()] = "\0\1\2\5lmtsFLif\xff"[random() % 13];
    }
    try {
      const key::Record mangled = key::parse_record(bytes);
      (void)sinks::adapter_of_entry(bytes);
      (void)why::compare(mangled, sound);
      (void)why::compare(sound, mangled);
      (void)key::title_of(mangled, {});
      (void)why::similarity_of(bytes);
      (void)key::revealed(key::concealed(bytes), sound);
    } catch (const wire::Malformed&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kRounds);
}

}  // namespace
}  // namespace hotstart::test
