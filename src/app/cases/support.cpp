// Which of the cases can run here.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "collbench/app/cases/cases.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

using Reason = std::optional<std::string>;

// The operations of a workload differ only in their sizes, so the first speaks for all.
Reason why_types_do_not_suit(const Workload& workload, int ranks) {
  const Operation& operation = workload.operations.front();
  const DTypeInfo& stored = info(operation.dtype);
  const DType wire = workload.wire.value_or(operation.dtype);
  if (workload.wire && !stored.is_float()) {
    return fmt::format(
        "--wire-dtype converts floating-point tensors, and these are {}; drop it, or use another "
        "-d",
        stored.name);
  }
  if (is_float_average(wire, operation.reduction) && average_factor(wire, ranks) == 0) {
    return fmt::format("{} cannot hold 1/{}, so every average would be zero; use a wider type",
                       info(wire).name, ranks);
  }
  if (workload.wire && operation.reduction == Reduction::avg &&
      std::ldexp(1.0, stored.exponent_bias() - 1) < ranks) {
    return fmt::format(
        "{} loses digits of 1/{}, so an average that was converted cannot be checked; use a wider "
        "-d, or --op sum",
        stored.name, ranks);
  }
  return std::nullopt;
}

Reason why_no_backend_can_run(const Case& spec, const Workload& workload) {
  Reason reason;
  std::uint64_t packed_shards = 0;
  const auto examine = [&](const Workload& each, bool packs) {
    if (!reason && !each.operations.empty()) {
      const Blocks shards = describe(each.operations.front().collective).blocks(spec.ranks());
      packed_shards += packs ? each.operations.size() * shards.count : 0;
      reason = why_types_do_not_suit(each, spec.ranks());
    }
  };
  examine(workload, strategy_of(spec).packs() || workload.wire);
  for (const Batch& batch : training_step_of(spec).batches) {
    examine(batch.workload, batch.copies != Copies::none);
  }
  if (!reason && packed_shards > kMaxPackedParts) {
    return fmt::format("packing {} shards is past the limit of {}; use fewer tensors",
                       packed_shards, kMaxPackedParts);
  }
  return reason;
}

// Returns the plan that the back end was asked about, unless the case is to be skipped.
std::optional<Plan> check_case(Case& spec, const Backend& backend,
                               std::vector<std::string>& notes) {
  const Workload workload = workload_of(spec);
  spec.skip_reason = why_no_backend_can_run(spec, workload);
  if (spec.skip_reason) {
    return std::nullopt;
  }
  // Every rank asks about the root's plan, so that all get the same answer. Only the root is sure
  // to have both an input and an output.
  const int root = workload.operations.empty() ? 0 : workload.operations.front().root;
  Plan plan = plan_of(spec, workload, {root, spec.ranks()}, backend.buffer_rules());
  std::set<std::string_view> calls;
  for_each_call(plan, [&](const Call& call) { calls.insert(backend.call_name(call.operation)); });
  spec.calls = {calls.begin(), calls.end()};
  spec.skip_reason = backend.why_unsupported(plan);
  for (const std::string& caveat : backend.caveats(plan)) {
    if (std::ranges::count(notes, caveat) == 0) {
      notes.push_back(caveat);
    }
  }
  return spec.skip_reason ? std::nullopt : std::optional(std::move(plan));
}

}  // namespace

void check_support(CaseList& list, const Backend& backend, Progress& progress) {
  std::set<std::size_t> requests_that_run;
  std::size_t skipped = 0;
  bool registers = false;
  for (Case& each : list.cases) {
    progress.beat();
    const std::optional<Plan> plan = check_case(each, backend, list.notes);
    if (!plan) {
      ++skipped;
      continue;
    }
    list.sizes_to_keep.insert(plan->buffers.front().bytes);
    registers = registers || backend.registers_memory(*plan);
    if (!each.is_reference) {
      requests_that_run.insert(each.request);
    }
  }
  for (const Case& each : list.cases) {
    if (!each.is_reference && !requests_that_run.contains(each.request)) {
      throw InputError(each.skip_reason.value());
    }
  }
  if (skipped > 0) {
    list.notes.push_back(
        fmt::format("skipping {} of {} that cannot run here; the table and the JSON say why",
                    skipped, count_of(list.cases.size(), "case")));
  }
  if (!registers) {
    list.sizes_to_keep.clear();
  }
}

}  // namespace collbench
