#include "collbench/core/tuning/sizes.hpp"

#include <fmt/format.h>

#include <map>

#include "collbench/base/text.hpp"
#include "collbench/core/measure/case.hpp"
#include "collbench/results/figure.hpp"

namespace collbench {
namespace {

// One of a step's distinct calls, as plain bytes that ranks can exchange.
struct StepCall {
  CollectiveId collective;
  DType dtype;
  Reduction reduction;
  std::uint64_t count;
  std::uint64_t bytes;
  int ranks;
  int nodes;
  double calls = 0;

  // A library's settings cannot tell calls of the same key apart.
  auto key() const { return std::tuple(collective, ranks, nodes, bytes); }
};
using StepCallKey = decltype(StepCall().key());

struct OwnCalls {
  StepCall call;
  // Ordered, so that all ranks go through the groups that they share in one order.
  std::map<std::vector<int>, std::shared_ptr<const std::vector<int>>> groups;
};

bool is_lone_call(const std::vector<Call>& calls) {
  return calls.size() == 1 && !calls.front().operation.size.is_uneven();
}

void add_layout(SizesToTune& all, const Case& spec, const Backend& backend) {
  const Plan plan = plan_to_screen(spec, workload_of(spec), backend.buffer_rules());
  std::vector<Call> calls;
  std::ranges::for_each(plan.actions, [&](const Action& each) { append(calls, each.calls()); });
  const CaseId id = identify(spec);
  if (id.bytes == 0 || id.ranks == 1) {
    return;
  }
  const Operation& first = calls.front().operation;
  all.has_lone_calls = all.has_lone_calls && is_lone_call(calls);
  all.sizes.push_back(
      {spec, id.tensors == 1 ? short_bytes(static_cast<double>(id.bytes), false) : id.layout->name,
       backend.controls().kind_of(first),
       is_lone_call(calls) ? first.whole_bytes(spec.ranks()) : id.bytes, weight_of(spec)});
}

void add_own_calls(std::map<StepCallKey, OwnCalls>& own, bool& has_lone_calls,
                   const TrainingStep& step, const LibraryControls& controls, const Group& group) {
  for (const Transfer& transfer : step.transfers_of(group.rank())) {
    const Batch& batch = step.batches[transfer.batch];
    const Operation& call = batch.call;
    const LibraryCall kind = controls.kind_of(call);
    const std::uint64_t bytes = call.whole_bytes(kind.ranks);
    if (describe(batch.workload.operations.front().collective).has_peer || kind.ranks == 1 ||
        bytes == 0) {
      continue;
    }
    const bool is_group = batch.copies == Copies::none && batch.workload.operations.size() > 1;
    has_lone_calls =
        has_lone_calls && (kind.function.empty() || (!is_group && !call.size.is_uneven()));
    if (!call.size.is_uneven()) {
      const StepCall found{call.collective, call.dtype, call.reduction, call.size.largest(),
                           bytes,           kind.ranks, kind.nodes};
      OwnCalls& alike = own.try_emplace(found.key(), OwnCalls{found}).first->second;
      alike.groups.emplace(call.group ? *call.group : std::vector<int>(), call.group);
      ++alike.call.calls;
    }
  }
}

// A step of only that call, once on each of this rank's groups that have it.
SizeToTune size_of(const StepCall& call, const OwnCalls& own, Case spec,
                   const LibraryControls& controls, const Group& group) {
  // Every rank needs the same call to name the case by, also a rank that issues none.
  constexpr int kNamingRank = -2;
  Operation operation{
      call.collective, call.dtype,
      call.reduction,  0,
      call.count,      std::make_shared<const std::vector<int>>(numbers_below(call.ranks))};
  const LibraryCall kind{controls.kind_of(operation).function, call.ranks, call.nodes};
  StepBuilder builder;
  builder.issue(StepPhase::replay, {operation}, Copies::none);
  builder.finish_rank(kNamingRank);
  for (const auto& each : own.groups) {
    operation.group = each.second;
    builder.issue(StepPhase::replay, {operation}, Copies::none);
  }
  builder.finish_rank(group.rank());
  const std::string_view collective = describe(call.collective).name;
  spec.kind = StepCase{
      .name = fmt::format("{}-{}", collective, call.count),
      .step = std::make_shared<const TrainingStep>(builder.build(spec.ranks(), kNamingRank)),
      .graph = strategy_of(spec).recorded};
  const std::string among =
      call.ranks == spec.ranks()
          ? ""
          : fmt::format(" on {} ranks of {}", call.ranks, count_of(call.nodes, "node"));
  return {std::move(spec),
          fmt::format("{} {}{}", collective, short_bytes(static_cast<double>(call.bytes), false),
                      among),
          kind, call.bytes, call.calls};
}

}  // namespace

double weight_of(const Case& spec) {
  const auto* const batch = std::get_if<BatchCase>(&spec.kind);
  return batch != nullptr && batch->layout->part_of_model
             ? static_cast<double>(batch->layout->part_of_model->units)
             : 1;
}

SizesToTune sizes_to_tune(std::span<const Case> cases, const Backend& backend, const Group& group) {
  SizesToTune all;
  std::map<StepCallKey, OwnCalls> own;
  for (const Case& spec : cases) {
    if (std::holds_alternative<BatchCase>(spec.kind)) {
      add_layout(all, spec, backend);
    } else if (!group.is_idle()) {
      add_own_calls(own, all.has_lone_calls, training_step_of(spec), backend.controls(), group);
    }
  }
  const World& world = group.world();
  all.has_lone_calls = !world.any(!all.has_lone_calls);
  // A call weighs what it does on the rank that issues it most often.
  std::map<StepCallKey, StepCall> calls;
  for (const auto& of_a_rank : world.gather_each(mapped(own, [](const auto& each) {
         StepCall call = each.second.call;
         call.calls /= static_cast<double>(each.second.groups.size());
         return call;
       }))) {
    for (const StepCall& call : of_a_rank) {
      double& most = calls.try_emplace(call.key(), call).first->second.calls;
      most = std::max(most, call.calls);
    }
  }
  for (const auto& [key, call] : calls) {
    all.sizes.push_back(size_of(call, own[key], cases.front(), backend.controls(), group));
  }
  return all;
}

}  // namespace collbench
