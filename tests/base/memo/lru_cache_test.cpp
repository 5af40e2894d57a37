#include "hotstart/lru_cache.hpp"

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace hotstart::test {
namespace {

using Graph = std::shared_ptr<std::string>;

struct GraphHash {
  std::size_t operator()(const Graph& graph) const { return graph->size(); }
};
struct GraphEq {
  bool operator()(const Graph& left, const Graph& right) const { return *left == *right; }
};
using Plans = LruCache<Graph, std::uint64_t, GraphHash, GraphEq>;

Graph graph(const char* text) { return std::make_shared<std::string>(text); }
std::uint64_t own_id(std::uint64_t id) { return id; }

TEST(LruCache, ComparesKeysByStructure) {
  Plans plans;
  EXPECT_EQ(plans.get_or_compile(graph("a+b"), own_id).id(), 0U);
  EXPECT_EQ(plans.get_or_compile(graph("a*b"), own_id).id(), 1U);
  EXPECT_EQ(plans.get_or_compile(graph("a+b"), own_id).id(), 0U);
}

TEST(LruCache, EvictsAnItemThatIsTheLastOwnerOfItsKey) {
  Plans plans(1);
  Graph key = graph("a+b");
  const std::weak_ptr<std::string> watched = key;
  plans.get_or_compile(key, own_id);
  key.reset();
  EXPECT_FALSE(watched.expired());
  plans.get_or_compile(graph("a*b"), own_id);
  EXPECT_TRUE(watched.expired());
  EXPECT_FALSE(plans.get(graph("a+b")));
}

TEST(LruCache, EvictsAnItemWhoseKeyWasChangedBehindItsBack) {
  Plans plans(1);
  const Graph key = graph("a+b");
  plans.get_or_compile(key, own_id);
  *key += "+c";
  plans.get_or_compile(graph("a"), own_id);
  EXPECT_EQ(key.use_count(), 1);
  EXPECT_EQ(plans.size(), 1U);
}

TEST(LruCache, AFailedCompileNeverGivesItsIdToTwoItems) {
  Plans plans;
  const auto fail_after_another = [&]() -> std::uint64_t {
    EXPECT_EQ(*plans.get_or_compile(graph("inner"), own_id), 1U);
    throw std::domain_error("no");
  };
  EXPECT_THROW(plans.get_or_compile(graph("outer"), fail_after_another), std::domain_error);
  EXPECT_EQ(*plans.get_or_compile(graph("outer"), own_id), 2U);
  EXPECT_EQ(plans.stats().compiles, 2U);
}

TEST(LruCache, ReportsItsStatisticsAsText) {
  Plans plans(2);
  EXPECT_EQ(plans.stats().text(), "Empty, with a capacity of 2\n");
  EXPECT_EQ(plans.stats().hit_rate(), 0);
  for (const char* text : {"a", "b", "c", "c", "c", "b", "c"}) {
    plans.get_or_compile(graph(text), own_id);
  }
  EXPECT_EQ(plans.stats().text(),
            "Capacity: 2\n"
            "Size: 2\n"
            "Compiled: 3\n"
            "Lookups: 7\n"
            "Hits: 4\n"
            "Hit rate: 57.1%\n"
            "Hits of each item, most recently used first:\n"
            "  0: 3\n"
            "  1: 1\n");
}

}  // namespace
}  // namespace hotstart::test
