#include "collbench/app/check/tests.hpp"

#include "collbench/app/cases/cases.hpp"

namespace collbench {

TestPlanner::TestPlanner(const Request& request, const World& world,
                         std::vector<HostPart> parts_of_ranks, bool on_gpus, bool is_crowded)
    : parts_(std::move(parts_of_ranks)),
      nodes_(grouped_by(numbers_below(world.size()),
                        [&](int rank) { return world.nodes()[static_cast<std::size_t>(rank)]; })),
      transfer_(lone_batch(request, CollectiveId::broadcast, on_gpus ? kGpuCheck : kHostCheck)),
      allreduce_(
          lone_batch(request, CollectiveId::allreduce, on_gpus ? kGpuCheckAllreduce : kHostCheck)),
      on_gpus_(on_gpus),
      is_crowded_(is_crowded) {}

PlannedTest TestPlanner::blank(std::string name, TestScope scope, int ranks, int hosts) const {
  ClusterTest test{.name = std::move(name),
                   .scope = scope,
                   .ranks = ranks,
                   .hosts = hosts,
                   .on_gpus = on_gpus_,
                   .tolerance = usual_tolerance(on_gpus_, hosts > 1, is_crowded_)};
  const BatchCase& batch = test.is_directed() ? transfer_ : allreduce_;
  test.collective = describe(batch.collective).name;
  test.bytes = static_cast<double>(message_bytes(batch.operations(), ranks));
  return {test, batch};
}

std::vector<PlannedTest> TestPlanner::inside_tests() const {
  const auto shared =
      filtered(nodes_, [](const std::vector<int>& ranks) { return ranks.size() > 1; });
  if (shared.empty()) {
    return {};
  }
  std::vector tests{blank("pairs inside a host", TestScope::gpus, 2, 1)};
  for (const auto& alike : grouped_by(shared, [](const auto& ranks) { return ranks.size(); })) {
    const auto count = static_cast<int>(alike.front().size());
    tests.push_back(blank(fmt::format("all-reduce inside a host of {} ranks", count),
                          TestScope::host, count, 1));
    for (const std::vector<int>& ranks : alike) {
      tests.back().parts.push_back({parts_[static_cast<std::size_t>(ranks.front())].host});
      tests.back().ranks.push_back(ranks);
      for (const int rank : ranks) {
        tests.front().parts.push_back(parts_[static_cast<std::size_t>(rank)]);
        tests.front().ranks.push_back({rank});
      }
    }
  }
  return tests;
}

std::vector<PlannedTest> TestPlanner::rail_tests() const {
  std::vector<PlannedTest> tests;
  for (std::size_t rail = 0;; ++rail) {
    PlannedTest planned = blank(fmt::format("rail {}", rail), TestScope::rail, 2, 2);
    for (const std::vector<int>& ranks : nodes_) {
      if (rail < ranks.size()) {
        planned.parts.push_back(parts_[static_cast<std::size_t>(ranks[rail])]);
        planned.ranks.push_back({ranks[rail]});
      }
    }
    if (planned.parts.size() < 2) {
      return tests;
    }
    tests.push_back(std::move(planned));
  }
}

PlannedTest TestPlanner::job_test(const std::set<std::string>& without) const {
  const auto host_of = [&](const std::vector<int>& ranks) {
    return HostPart{parts_[static_cast<std::size_t>(ranks.front())].host};
  };
  const auto nodes =
      filtered(nodes_, [&](const auto& ranks) { return !without.contains(host_of(ranks).host); });
  const auto ranks = sum_of(nodes, [](const auto& each) { return static_cast<int>(each.size()); });
  PlannedTest planned = blank(
      without.empty() ? "all-reduce of the whole job" : "all-reduce without the excluded hosts",
      TestScope::hosts, std::max(ranks, 1), static_cast<int>(nodes.size()));
  planned.parts = mapped(nodes, host_of);
  planned.ranks = nodes;
  return planned;
}

}  // namespace collbench
