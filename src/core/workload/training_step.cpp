#include "collbench/core/workload/training_step.hpp"

#include <algorithm>
#include <utility>

namespace collbench {
namespace {

template <typename... Fields>
std::vector<std::uint64_t> key_of(Fields... fields) {
  return {static_cast<std::uint64_t>(fields)...};
}

}  // namespace

Operation as_one_call(const std::vector<Operation>& operations) {
  Operation call = operations.front();
  if (operations.size() == 1) {
    return call;
  }
  std::map<CollectiveId, std::uint64_t> bytes;
  for (const Operation& each : operations) {
    bytes[each.collective] += each.bytes({0, 1});
    call.dtype = each.dtype == call.dtype ? call.dtype : DType::uint8;
  }
  call.size = std::max(bytes.begin()->second, bytes.rbegin()->second) / info(call.dtype).bytes;
  call.collective = bytes.size() > 1 ? CollectiveId::sendrecv : call.collective;
  return call;
}

std::string_view name_of(StepPhase phase) {
  return kStepPhaseNames.at(static_cast<std::size_t>(phase));
}

Placement placement_in_a_step(CollectiveId id) {
  const Collective& collective = describe(id);
  return collective.sharded || collective.exchanges ? Placement::out_of_place : Placement::in_place;
}

std::vector<Operation> TrainingStep::calls() const {
  return mapped(transfers, [&](const Transfer& transfer) { return call_of(transfer); });
}

void StepBuilder::start_compute(double share) {
  next_.compute_before += std::exchange(next_.compute_beside, share);
  next_.follows_compute = true;
}

// The compute is issued in pieces, or its launches would fill a GPU's queue ahead of the calls.
void StepBuilder::spread_compute(std::size_t number, std::size_t transfers) {
  constexpr std::size_t kMostPieces = 32;
  const std::size_t stride = transfers / kMostPieces + 1;
  const std::size_t pieces = (transfers + stride - 1) / stride;
  if (number % stride == 0) {
    start_compute(1 / static_cast<double>(pieces));
  }
}

void StepBuilder::issue(StepPhase phase, std::vector<Operation> operations, Copies copies,
                        const std::string& group_kind, std::size_t stream) {
  if (operations.empty()) {
    return;
  }
  const Operation call = as_one_call(operations);
  Key key = key_of(copies, stream, call.reduction, call.group_size(0));
  if (call.group) {
    append(key, *call.group);
  }
  for (const Operation& each : operations) {
    append(key, key_of(each.collective, each.dtype, each.root, each.size.largest()));
    append(key, each.size.shards());
  }
  next_.batch = batches_.try_emplace(std::move(key), batches_.size()).first->second;
  if (next_.batch == step_.batches.size()) {
    step_.batches.push_back(
        {{std::move(operations), placement_in_a_step(call.collective)}, copies, call, stream});
  }
  key = key_of(phase, call.collective, call.dtype, call.size.largest(), call.size.whole(1),
               call.group_size(0));
  next_.row = rows_.try_emplace({group_kind, std::move(key)}, rows_.size()).first->second;
  if (next_.row == step_.rows.size()) {
    step_.rows.push_back({phase, call, 0, group_kind});
  }
  step_.transfers.push_back(std::exchange(next_, {}));
}

TrainingStep StepBuilder::build(int ranks, std::optional<int> shown_rank) {
  const auto load_of = [&](const auto& rank) {
    const auto bytes_of = [&](const Transfer& each) {
      return static_cast<double>(step_.call_of(each).whole_bytes(ranks));
    };
    return std::pair(sum_of(rank.second, bytes_of), rank.second.size());
  };
  if (step_.ranks_differ()) {
    step_.transfers = shown_rank
                          ? step_.transfers_of(*shown_rank)
                          : std::ranges::max_element(step_.transfers_by_rank, {}, load_of)->second;
  }
  for (const Transfer& transfer : step_.transfers) {
    ++step_.rows[transfer.row].transfers;
  }
  return std::move(step_);
}

}  // namespace collbench
