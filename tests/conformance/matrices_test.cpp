// The all-to-all with a count for each pair of ranks.

#include <gmock/gmock.h>

#include <random>

#include "cases.hpp"
#include "collbench/core/workload/traffic.hpp"
#include "expectations.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

// Matrices with empty pairs, a rank that sends nothing, one that receives nothing, and none at all;
// then an even size and a skewed one, since a strategy may fuse them all.
std::vector<TensorSize> awkward_matrices(int group_size) {
  const auto ranks = static_cast<std::size_t>(group_size);
  std::mt19937 random(1);
  std::vector<TensorSize> sizes;
  for (std::size_t tensor = 0; tensor < 5; ++tensor) {
    std::vector<std::uint64_t> counts(ranks * ranks);
    for (std::size_t pair = 0; pair < counts.size(); ++pair) {
      const std::array is_empty{random() % 3 == 0, pair / ranks == 0, pair % ranks == ranks - 1,
                                pair / ranks == pair % ranks, true};
      counts[pair] = is_empty.at(tensor) ? 0 : 1 + random() % (tensor == 0 ? 40'000 : 300);
    }
    sizes.push_back(TensorSize::matrix(counts));
  }
  sizes.emplace_back(5);
  sizes.push_back(
      with_traffic({"", {33}}, {.skew = group_size}, DType::int8, group_size).sizes.front());
  return sizes;
}

class Matrices : public testing::TestWithParam<Variant> {};

TEST_P(Matrices, GiveEachPairItsOwnCount) {
  Case spec = GetParam().to_case();
  std::get<BatchCase>(spec.kind).layout =
      std::make_shared<const Layout>(Layout{"matrices", awkward_matrices(spec.ranks())});
  if (const auto why_not = expect_to_run_right(spec)) {
    GTEST_SKIP() << *why_not;
  }
}

std::vector<Variant> of_alltoallv(const std::vector<Choices>& lists) {
  std::vector<Variant> variants = combinations(lists);
  std::erase_if(variants,
                [](const Variant& each) { return each.collective != CollectiveId::alltoallv; });
  return variants;
}

INSTANTIATE_TEST_SUITE_P(Launches, Matrices,
                         testing::ValuesIn(of_alltoallv({both_placements(), every_strategy(),
                                                         every_way_to_launch()})),
                         [](const auto& info) { return info.param.label(); });

INSTANTIATE_TEST_SUITE_P(
    UnevenTypes, Matrices,
    testing::ValuesIn(of_alltoallv({{"--dtype=int8", "--dtype=float64",
                                     "--dtype=float32 --wire-dtype=bfloat16", "--register=1",
                                     "--register=2", "--timing=pipelined --depth=3"},
                                    {"--strategy=grouped", "--strategy=flat"}})),
    [](const auto& info) { return info.param.label(); });

}  // namespace
}  // namespace collbench::conformance
