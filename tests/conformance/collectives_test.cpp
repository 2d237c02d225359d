// Whole cases through the measurement loop.

#include <gtest/gtest.h>

#include "cases.hpp"
#include "expectations.hpp"

namespace collbench::conformance {
namespace {

class Collectives : public testing::TestWithParam<Variant> {};

TEST_P(Collectives, GiveTheRightDataAndATimeForEachRepeat) {
  if (const auto why_not = expect_to_run_right(GetParam().to_case())) {
    GTEST_SKIP() << *why_not;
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

COLLBENCH_SUITE(Launches, {"--sizes=0,1,7,0,333,4097,31,2,0"}, both_placements(), every_strategy(),
                every_way_to_launch());

COLLBENCH_SUITE(LoneTensors, {"--sizes=0", "--sizes=1"}, both_placements(),
                {"--strategy=grouped", "--strategy=flat"}, every_way_to_launch());

// The gradient averaging of a framework, and the widest and narrowest conversions.
COLLBENCH_SUITE(Wire, {"--sizes=0,7,333,4097,2"}, {"--op=sum", "--op=avg"},
                {"--dtype=float32 --wire-dtype=bfloat16", "--dtype=float64 --wire-dtype=float8e5m2",
                 "--dtype=float16 --wire-dtype=float32"},
                both_placements(), {"--strategy=grouped", "--strategy=flat"});

COLLBENCH_SUITE(Roots, {kAwkwardSizes, "--sizes=70001"}, {"--root=0", "--root=LAST"},
                both_placements());

COLLBENCH_SUITE(RootsAndAverages, {"--sizes=3,0,700"}, {"--root=LAST", "--op=avg"},
                both_placements(), {"--strategy=grouped", "--strategy=each", "--strategy=flat"},
                every_way_to_launch());

COLLBENCH_SUITE(Uneven, {"--sizes=UNEVEN"}, {"--op=sum", "--op=avg --dtype=float32"},
                both_placements(),
                {"--strategy=grouped", "--strategy=each", "--strategy=flat", "--graph --streams=2",
                 "--alloc=per-repeat"});

COLLBENCH_SUITE(Pipelined, {"--sizes=9,0,500 --timing=pipelined --depth=3"}, both_placements(),
                {"--strategy=each", "--streams=2", "--graph"});

COLLBENCH_SUITE(Registered, {"--sizes=9,0,500", "--sizes=UNEVEN"}, {"--register=1", "--register=2"},
                both_placements(),
                {"--strategy=grouped", "--strategy=flat", "--graph --streams=2"});

COLLBENCH_SUITE(Large, {"--sizes=300007,320"}, both_placements(),
                {"--strategy=grouped", "--strategy=flat"});

// MPICH is given another algorithm for these.
INSTANTIATE_TEST_SUITE_P(
    LongSums, Collectives,
    testing::Values(Variant{CollectiveId::allreduce, {"--sizes=1048577", "--placement=out"}},
                    Variant{CollectiveId::allreduce, {"--sizes=3,1048577,5", "--op=avg"}},
                    Variant{CollectiveId::allreduce, {"--sizes=1048577,5", "--graph"}}),
    name_of_test);

// More than fit in one table of pieces, or in one slice of MPI requests.
COLLBENCH_SUITE(Many,
                {"--sizes=2100@3", "--sizes=1100@3 --graph", "--sizes=2100@3 --strategy=flat"});

}  // namespace
}  // namespace collbench::conformance
