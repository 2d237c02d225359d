#include "collbench/core/measure/case.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "collbench/base/limits.hpp"

namespace collbench {
namespace {

std::uint64_t count_shards(const Workload& workload, int ranks) {
  const std::vector<Operation>& all = workload.operations;
  return all.empty() ? 0 : all.size() * describe(all.front().collective).blocks(ranks).count;
}

std::optional<std::string> why_inexact(const Operation& operation, std::optional<DType> wire,
                                       int ranks) {
  const DTypeInfo& stored = info(operation.dtype);
  const DType sent = wire.value_or(operation.dtype);
  if (wire && !stored.is_float()) {
    return fmt::format(
        "--wire-dtype converts floating-point tensors, and these are {}; drop it, or use another "
        "-d",
        stored.name);
  }
  if (is_float_average(sent, operation.reduction) && average_factor(sent, ranks) == 0) {
    return fmt::format("{} cannot hold 1/{}, so every average would be zero; use a wider type",
                       info(sent).name, ranks);
  }
  if (wire && operation.reduction == Reduction::avg &&
      std::ldexp(1.0, stored.exponent_bias() - 1) < ranks) {
    return fmt::format(
        "{} loses digits of 1/{}, so an average that was converted cannot be checked; use a wider "
        "-d, or --op sum",
        stored.name, ranks);
  }
  return std::nullopt;
}

}  // namespace

// A batch's root has both an input and an output, so its plan stands for all the others.
Plan plan_to_screen(const Case& spec, const Workload& workload, BufferRules rules) {
  const int rank = workload.operations.empty() ? kEveryRank : workload.operations.front().root;
  return plan_of(spec, workload, {rank, spec.ranks()}, rules);
}

std::optional<std::string> why_impossible(const Case& spec, const Workload& workload) {
  std::optional<std::string> why;
  if (!workload.operations.empty()) {
    why = why_inexact(workload.operations.front(), workload.wire, spec.ranks());
  }
  std::uint64_t packed =
      strategy_of(spec).packs() || workload.wire ? count_shards(workload, spec.ranks()) : 0;
  const TrainingStep& step = training_step_of(spec);
  for (const Batch& batch : step.batches) {
    why = why ? why : why_inexact(batch.call, std::nullopt, batch.call.group_size(spec.ranks()));
  }
  const std::vector<std::size_t> used = mapped(step.transfers, &Transfer::batch);
  for (const std::size_t number : std::set(used.begin(), used.end())) {
    const Batch& batch = step.batches[number];
    packed += batch.copies == Copies::none
                  ? 0
                  : count_shards(batch.workload, batch.call.group_size(spec.ranks()));
  }
  if (!why && packed > kMaxPackedParts) {
    why = fmt::format("packing {} shards is past the limit of {}; use fewer tensors", packed,
                      kMaxPackedParts);
  }
  return why;
}

}  // namespace collbench
