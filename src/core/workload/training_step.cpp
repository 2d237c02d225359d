#include "collbench/core/workload/training_step.hpp"

#include <utility>

namespace collbench {
namespace {

template <typename... Fields>
std::vector<std::uint64_t> key_of(Fields... fields) {
  return {static_cast<std::uint64_t>(fields)...};
}

// As the frameworks call them: a shard is stored apart from its whole tensor.
Placement placement_in_a_step(CollectiveId id) {
  const Collective& collective = describe(id);
  return collective.sharded || collective.exchanges ? Placement::out_of_place : Placement::in_place;
}

}  // namespace

std::string_view name_of(StepPhase phase) {
  return kStepPhaseNames.at(static_cast<std::size_t>(phase));
}

std::vector<Operation> TrainingStep::calls() const {
  std::vector<Operation> all;
  all.reserve(transfers.size());
  for (const Transfer& transfer : transfers) {
    all.push_back(call_of(transfer));
  }
  return all;
}

void StepBuilder::start_compute(double share) {
  next_.compute_before += std::exchange(next_.compute_beside, share);
  next_.follows_compute = true;
}

void StepBuilder::issue(StepPhase phase, std::vector<Operation> operations, Copies copies) {
  if (operations.empty()) {
    return;
  }
  Operation call = operations.front();
  Key batch_key = key_of(call.collective, call.dtype, call.reduction, call.root, copies);
  std::uint64_t count = 0;
  for (const Operation& operation : operations) {
    count += batch_key.emplace_back(operation.size.largest());
  }
  call.size = count;

  next_.batch = batches_.try_emplace(std::move(batch_key), batches_.size()).first->second;
  if (next_.batch == step_.batches.size()) {
    step_.batches.push_back(
        {{std::move(operations), placement_in_a_step(call.collective)}, copies, call});
  }
  next_.row = rows_.try_emplace(key_of(phase, call.collective, call.dtype, count), rows_.size())
                  .first->second;
  if (next_.row == step_.rows.size()) {
    step_.rows.push_back({phase, call});
  }
  ++step_.rows[next_.row].transfers;
  step_.transfers.push_back(std::exchange(next_, {}));
}

}  // namespace collbench
