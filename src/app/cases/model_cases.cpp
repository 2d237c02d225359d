// What a model gives: layouts for a collective's program, and bench_step's cases.

#include <fmt/format.h>

#include "collbench/app/cases/cases.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/parallel/parallel_step.hpp"

namespace collbench {
namespace {

using BucketCap = std::optional<std::uint64_t>;  // Empty for the framework's default.

// The caps that are given, or else the default. A search always has the default, and if no cap is
// given it adds each power of two that makes different buckets.
std::vector<BucketCap> bucket_caps(const Request& request, const Model& model, Sharding sharding,
                                   bool searches) {
  constexpr std::uint64_t kSmallestCap = 256U << 10U;
  constexpr std::uint64_t kLargestCap = 1U << 30U;
  const std::vector<std::uint64_t>& given = request.gradient_bucket_bytes;
  std::vector<BucketCap> caps(given.empty() || searches ? 1 : 0);
  append(caps, given);
  std::set<std::string> seen;
  for (std::uint64_t cap = kSmallestCap; searches && given.empty() && cap <= kLargestCap;
       cap *= 2) {
    sharding.bucket_bytes = cap;
    if (seen.insert(format_sizes(layouts_of(model, sharding).front().sizes)).second) {
      caps.emplace_back(cap);
    }
  }
  return caps;
}

// The bucket sizes of one job are ranked against each other.
CaseList parallel_cases(const Request& request, const Inputs& inputs) {
  CaseList list;
  const Model& model = inputs.model.value();
  const Transformer transformer = transformer_of(model);
  std::size_t comparison = 0;
  for (const DType dtype : dtypes_to_run(request, inputs, list)) {
    for (ParallelJob job : jobs_of(request.source.parallel, transformer, dtype, std::nullopt,
                                   inputs.partition->group_size(), list.notes)) {
      for (const BucketCap& cap : bucket_caps(request, model, {}, false)) {
        job.bucket_bytes = cap;
        StepCase step = parallel_step(model.name, transformer, job, inputs.own_rank);
        step.graph = request.launches.recorded.front();
        Case& added = list.cases.emplace_back();
        added.kind = step;
        added.request = added.comparison = comparison;
      }
      ++comparison;
    }
  }
  return list;
}

}  // namespace

std::vector<DType> dtypes_to_run(const Request& request, const Inputs& inputs, CaseList& list) {
  return request.dtypes.values.empty()
             ? std::vector{settle_dtype(request.source, inputs.model.value(), list.notes)}
             : request.dtypes.values;
}

std::vector<Layout> model_layouts(const Request& request, const Inputs& inputs, DType dtype) {
  const Model& model = inputs.model.value();
  Sharding sharding{request.source.scheme.value(), inputs.partition->group_size(), dtype};
  std::vector<Layout> distinct;
  for (const BucketCap& cap : bucket_caps(request, model, sharding, false)) {
    sharding.bucket_bytes = cap;
    const std::string name = fmt::format("{}:{}{}", model.name, name_of(sharding.scheme),
                                         cap ? fmt::format("-{}", format_bytes(*cap)) : "");
    std::vector<Layout> units = layouts_of(model, sharding);
    std::map<std::string, std::size_t> places;
    for (std::size_t number = 0; number < units.size(); ++number) {
      Layout& unit = units[number];
      const std::size_t place =
          places.try_emplace(format_sizes(unit.sizes), distinct.size()).first->second;
      if (place == distinct.size()) {
        distinct.push_back(
            {fmt::format("{}:{}", name, as_name_part(unit.name, fmt::format("unit-{}", number))),
             std::move(unit.sizes), PartOfModel{name, 0, units.size()}});
      }
      ++distinct[place].part_of_model->units;
    }
  }
  return distinct;
}

CaseList step_cases(const Request& request, const Inputs& inputs) {
  if (request.source.parallel.framework) {
    return parallel_cases(request, inputs);
  }
  CaseList list;
  const bool graph = request.launches.recorded.front();
  const Model& model = inputs.model.value();
  std::size_t comparison = 0;
  for (const DType dtype : dtypes_to_run(request, inputs, list)) {
    for (const Reduction reduction : request.reductions.values) {
      Sharding sharding{request.source.scheme.value(), inputs.partition->group_size(), dtype};
      for (const BucketCap& cap :
           bucket_caps(request, model, sharding, request.tuning != Tuning::none)) {
        sharding.bucket_bytes = cap;
        const auto step = std::make_shared<const TrainingStep>(step_of(model, sharding, reduction));
        list.cases.push_back(
            {.kind = StepCase{model.name, step, std::string(name_of(sharding.scheme)), reduction,
                              cap, graph},
             .request = request.dtypes.all || request.reductions.all ? 0 : comparison,
             .comparison = comparison});
      }
      ++comparison;
    }
  }
  return list;
}

}  // namespace collbench
