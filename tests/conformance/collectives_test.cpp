// Whole cases through the measurement loop.

#include <gmock/gmock.h>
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
  double calls = 0;
  for (const TensorSize& size : spec.id.layout->sizes) {
    const auto counts = size.is_uneven() ? size.shards() : std::vector{size.largest()};
    calls +=
        static_cast<double>(std::ranges::count_if(counts, [](auto count) { return count > 0; }));
  }
  EXPECT_NEAR(measurement.first_us, calls, 0.01);
  EXPECT_THAT(measurement.samples_us, testing::Each(testing::DoubleNear(calls, 0.01)));
}

TEST_P(Collectives, GiveTheRightDataAndATimeForEachRepeat) {
  const Group& group = *session().group;
  Backend& backend = *session().backend;
  const Case spec = GetParam().to_case();
  if (const auto why = backend.why_unsupported(plan_of(spec, {spec.id.root, spec.id.ranks}))) {
    // What no back end should refuse, so that the suite cannot pass by skipping.
    EXPECT_TRUE(
        spec.id.graph || spec.id.registration != Registration::none ||
        (spec.id.ranks == 1 && spec.id.reduction == Reduction::avg) ||
        (is_float8(spec.id.dtype) && describe(spec.id.collective).reduces) ||
        (describe(spec.id.collective).exchanges && spec.id.placement == Placement::in_place))
        << *why;
    GTEST_SKIP() << *why;
  }

  Runner runner(backend, group, session().timeline, {.warmups = 0, .repeats = 2, .timeout = {}});
  const CaseResult result = runner.run(spec);

  ASSERT_TRUE(result.measurement) << result.failure.reason;
  const Measurement& measurement = *result.measurement;
  EXPECT_TRUE(measurement.checked);
  EXPECT_EQ(measurement.samples_us.size(), 2);
  EXPECT_EQ(measurement.rank_median_us.size(), group.world().size());
  EXPECT_GE(std::ranges::min(measurement.samples_us), 0);
  EXPECT_GE(std::ranges::max(measurement.samples_us), std::ranges::max(measurement.rank_median_us));
  if (backend.describe().name == "nccl-simulated") {
    expect_clock_to_cover_the_batch(spec, measurement);
  }
}

std::string name_of_test(const testing::TestParamInfo<Variant>& info) {
  return info.param.label();
}

#define COLLBENCH_SUITE(name, ...)                                                            \
  INSTANTIATE_TEST_SUITE_P(name, Collectives, testing::ValuesIn(combinations({__VA_ARGS__})), \
                           name_of_test)

COLLBENCH_SUITE(Matrix, {"--sizes=0,1,333,2051"}, every_dtype(), every_reduction(),
                both_placements());

COLLBENCH_SUITE(Launches, {"--sizes=0,1,7,0,333,4097,31,2,0", "--sizes=0", "--sizes=1"},
                both_placements(), every_way_to_launch());

COLLBENCH_SUITE(Roots, {kAwkwardSizes, "--sizes=70001"}, {"--root=0", "--root=LAST"},
                both_placements());

COLLBENCH_SUITE(RootsAndAverages, {"--sizes=3,0,700"}, {"--root=LAST", "--op=avg"},
                both_placements(), every_way_to_launch());

COLLBENCH_SUITE(Uneven, {"--sizes=UNEVEN"}, {"--op=sum", "--op=avg --dtype=float32"},
                both_placements(),
                {"--strategy=grouped", "--strategy=each", "--graph --streams=2",
                 "--alloc=per-repeat"});

COLLBENCH_SUITE(Pipelined, {"--sizes=9,0,500 --timing=pipelined --depth=3"}, both_placements(),
                {"--strategy=each", "--streams=2", "--graph"});

COLLBENCH_SUITE(Registered, {"--sizes=9,0,500", "--sizes=UNEVEN"}, {"--register=1", "--register=2"},
                both_placements(), {"--strategy=grouped", "--graph --streams=2"});

COLLBENCH_SUITE(Large, {"--sizes=300007,320"}, both_placements());

// More than fit in one table of pieces, or in one slice of MPI requests.
COLLBENCH_SUITE(Many, {"--sizes=2100@3", "--sizes=1100@3 --graph"});

}  // namespace
}  // namespace collbench::conformance
