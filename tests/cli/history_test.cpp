#include "insight/report/history.hpp"

#include <gmock/gmock-matchers.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "insight/report/run.hpp"
#include "support/temp_dir.hpp"

namespace hotstart::report {
namespace {

using namespace std::chrono_literals;
using EventKind = sinks::RunEvent::Kind;

sinks::RunEvent event_of(EventKind kind, os::Duration start, os::Duration duration,
                         int process = 7) {
  return {start, duration, {1, 2, 3, 4, 5, 6, 7}, process, 8, {'m', 'm'}, kind};
}

Run run_at(os::Duration start, std::vector<sinks::RunEvent> events = {}) {
  return {"python a.py", "host", start, 100s, 3, {4, 5, 6s}, std::move(events)};
}

class History : public testing::Test {
 protected:
  test::TempDir temp;
  disk::Layout layout{temp.path(), 0600};
};

TEST_F(History, ARunReadsBackAsItWas) {
  add_to_history(layout, run_at(9s, {event_of(EventKind::wait, 1s, 2s)}));
  const auto runs = read_runs(layout);
  ASSERT_EQ(runs.size(), 1U);
  EXPECT_EQ(timeline_of(runs[0], true),
            timeline_of(run_at(9s, {event_of(EventKind::wait, 1s, 2s)}), true));
  EXPECT_EQ(runs[0].start, 9s);
  EXPECT_EQ(runs[0].events.at(0).thread, 8);
}

TEST_F(History, KeepsTheLastRunsAndTheirLongestEvents) {
  const auto foreign = test::write_file(report::runs_path(layout) + "notes", "mine");
  for (int i = 1; i <= 20; ++i) add_to_history(layout, run_at(i * 1s));
  std::vector<sinks::RunEvent> events;
  events.reserve(kEventsKept + 10);
  for (std::size_t i = 0; i < kEventsKept + 10; ++i) {
    events.push_back(event_of(EventKind::compile, 1ms * i, 1ms * i));
  }
  add_to_history(layout, run_at(0s, events));  // It started first, and ended last.

  const auto runs = read_runs(layout);
  EXPECT_EQ(test::files_below(report::runs_path(layout)).size(), kRunsKept + 1);
  ASSERT_EQ(runs.size(), kRunsKept);
  EXPECT_EQ(runs.front().start, 20s);
  EXPECT_EQ(runs.back().omitted, 10U);
  EXPECT_EQ(runs.back().events.at(0).duration, 10ms);
  clear_history(layout);
  EXPECT_THAT(test::files_below(report::runs_path(layout)), testing::ElementsAre(foreign));
}

TEST_F(History, ADamagedRunIsPassedOver) {
  add_to_history(layout, run_at(1s, {event_of(EventKind::hit, 1s, 0s)}));
  const auto file = test::files_below(report::runs_path(layout)).at(0);
  const std::string whole = test::read_file(file);
  add_to_history(layout, run_at(2s));
  for (std::size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, whole.substr(0, i)}) {
      test::write_file(file, damaged);
      EXPECT_EQ(read_runs(layout).size(), 1U) << i;
    }
  }
}

TEST(Timeline, OfAHugeRunIsBoundedAndSaysSo) {
  std::vector<sinks::RunEvent> events;
  events.reserve(5000);
  for (int i = 0; i < 5000; ++i) {
    events.push_back(event_of(EventKind::compile, 1ms * i, 1s, i % 500));
  }
  const std::string html = timeline_of(run_at(0s, events), false);
  EXPECT_LT(html.size(), 500'000U);
  EXPECT_THAT(html, testing::HasSubstr("Not drawn: 4,"));
}

TEST(Trace, WhatDoesNotNestOnItsThreadIsAnAsyncPair) {
  const std::string trace = as_trace(
      run_at(0s, {event_of(EventKind::compile, 1s, 4s), event_of(EventKind::wait, 2s, 3s),
                  event_of(EventKind::compile, 3s, 4s), event_of(EventKind::fetch, 5s, 1001ns)}));
  for (const char* const part : {R"("ph":"X","ts":1000000.000,"dur":4000000.000,)",
                                 R"("ph":"X","ts":2000000.000,"dur":3000000.000,)",
                                 R"("ph":"b","id2":{"local":"0x1"},"ts":3000000.000,)",
                                 R"("ph":"e","id2":{"local":"0x1"},"ts":7000000.000,)",
                                 R"("ph":"X","ts":5000000.000,"dur":1.001,)"}) {
    EXPECT_THAT(trace, testing::HasSubstr(part));
  }
}

}  // namespace
}  // namespace hotstart::report
