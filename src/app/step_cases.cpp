#include "collbench/app/step_cases.hpp"

#include <set>

#include "collbench/app/model_layouts.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/traces/replay.hpp"

namespace collbench {
namespace {

// DDP's default, then the caps that are given, or else each power of two that makes other buckets.
std::vector<BucketCap> caps_to_search(const Options& options, Sharding sharding) {
  constexpr std::uint64_t kSmallestCap = 256U << 10U;
  constexpr std::uint64_t kLargestCap = 1U << 30U;
  std::vector<BucketCap> caps(1);
  caps.insert(caps.end(), options.gradient_bucket_bytes.begin(),
              options.gradient_bucket_bytes.end());
  std::set<std::string> seen;
  for (std::uint64_t cap = kSmallestCap;
       options.gradient_bucket_bytes.empty() && cap <= kLargestCap; cap *= 2) {
    sharding.bucket_bytes = cap;
    if (seen.insert(format_sizes(layouts_of(*options.model, sharding).front().sizes)).second) {
      caps.emplace_back(cap);
    }
  }
  return caps;
}

}  // namespace

std::vector<Case> step_cases(const Options& options,
                             const std::shared_ptr<const Partition>& partition) {
  const auto case_of = [&](StepCase step) {
    return Case{.kind = std::move(step), .partition = partition, .overlap_us = options.overlap_us};
  };
  if (!options.model) {
    return {case_of({trace_name_of(options.source.trace.path),
                     std::make_shared<const TrainingStep>(replay_of(options.traced))})};
  }
  std::vector<Case> cases;
  std::size_t comparison = 0;
  for (const DType dtype : options.dtypes.values) {
    for (const Reduction reduction : options.reductions.values) {
      Sharding sharding{options.source.scheme.value(), partition->group_size(), dtype};
      for (const BucketCap& cap : options.tuning == Tuning::none
                                      ? caps_given(options)
                                      : caps_to_search(options, sharding)) {
        sharding.bucket_bytes = cap;
        Case& added = cases.emplace_back(case_of(
            {options.model->name,
             std::make_shared<const TrainingStep>(step_of(*options.model, sharding, reduction)),
             std::string(name_of(sharding.scheme)), reduction, cap}));
        added.request = options.dtypes.all || options.reductions.all ? 0 : comparison;
        added.comparison = comparison;
      }
      ++comparison;
    }
  }
  return cases;
}

}  // namespace collbench
