// Whole cases through the measurement loop.

#include <gtest/gtest.h>

#include <algorithm>

#include "cases.hpp"
#include "collbench/measure/runner.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

class Collectives : public testing::TestWithParam<Variant> {};

// The double's clock counts collectives, so this says that both events enclose the whole batch.
void expect_clock_to_cover_the_batch(const Case& spec, const Measurement& measurement) {
  const auto calls = static_cast<double>(
      std::ranges::count_if(spec.id.layout->counts, [](auto count) { return count > 0; }));
  EXPECT_NEAR(measurement.first_us, calls, 0.01);
  for (const double sample : measurement.samples_us) {
    EXPECT_NEAR(sample, calls, 0.01);
  }
}

TEST_P(Collectives, GiveTheRightDataAndATimeForEachRepeat) {
  const World& world = session().world;
  Backend& backend = *session().backend;
  const Case spec = GetParam().to_case(world.size());
  const Plan plan = make_plan(workload_of(spec), spec.strategy, world.member());
  if (const auto why = backend.why_unsupported(plan)) {
    GTEST_SKIP() << *why;
  }

  Runner runner(backend, world, session().timeline, {.warmups = 1, .repeats = 2});
  const CaseResult result = runner.run(spec);

  ASSERT_TRUE(result.measurement) << result.failure.reason;
  const Measurement& measurement = *result.measurement;
  EXPECT_TRUE(measurement.checked);
  EXPECT_EQ(measurement.samples_us.size(), 2);
  EXPECT_EQ(measurement.rank_median_us.size(), world.size());
  EXPECT_GE(std::ranges::min(measurement.samples_us), 0);
  EXPECT_GE(std::ranges::max(measurement.samples_us), std::ranges::max(measurement.rank_median_us));
  if (backend.describe().name == "nccl-simulated") {
    expect_clock_to_cover_the_batch(spec, measurement);
  }
}

std::string name_of_test(const testing::TestParamInfo<Variant>& info) {
  return info.param.label();
}

std::vector<std::string> both_placements() {
  return {"--placement=in", "--placement=out"};
}

INSTANTIATE_TEST_SUITE_P(EmptyAndOdd, Collectives,
                         testing::ValuesIn(combinations({{std::string("--sizes=") + kAwkwardSizes},
                                                         every_dtype(),
                                                         both_placements(),
                                                         every_way_to_launch()})),
                         name_of_test);

INSTANTIATE_TEST_SUITE_P(OneTensor, Collectives,
                         testing::ValuesIn(combinations({{"--sizes=0", "--sizes=1"},
                                                         both_placements(),
                                                         every_way_to_launch()})),
                         name_of_test);

INSTANTIATE_TEST_SUITE_P(
    Large, Collectives,
    testing::ValuesIn(combinations({{"--sizes=1048579,320"}, every_dtype(), both_placements()})),
    name_of_test);

// More than fit in one table of pieces, or in one slice of MPI requests.
INSTANTIATE_TEST_SUITE_P(
    Many, Collectives,
    testing::ValuesIn(combinations({{"--sizes=4100@3", "--sizes=1100@3 --graph"}})), name_of_test);

}  // namespace
}  // namespace collbench::conformance
