#include "collbench/results/result_json.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "collbench/results/google_benchmark.hpp"

namespace collbench {
namespace {

TEST(ResultJsonText, IsTheSameHoweverOftenItWasRenderedOnTheWay) {
  const auto partition = std::make_shared<const Partition>(Partition{.groups = {{0}}});
  collbench::Run run{.info = {.context = {{"cases", "\n    \"cases\": []"}},
                              .partition = partition,
                              .repetitions = 2},
                     .machine_context = machine_context_json()};
  ResultJson kept;
  // Out of order, repeated, and one of them failed.
  for (const std::size_t number : {2U, 0U, 2U, 3U, 1U, 0U}) {
    const Layout layout{"layout" + std::to_string(number), {8}};
    CaseResult result{
        .id = {.layout = std::make_shared<const Layout>(layout), .partition = partition},
        .number = number,
        .repetition =
            static_cast<std::size_t>(std::ranges::count(run.results, number, &CaseResult::number))};
    if (number != 3) {
      result.measurement = {.samples_us = {static_cast<double>(run.results.size() + 1)}};
    }
    run.results.push_back(result);
    const std::string text = kept.render(run);
    EXPECT_EQ(text, ResultJson().render(run));
    EXPECT_THAT(text, testing::HasSubstr(layout.name));
  }
}

}  // namespace
}  // namespace collbench
