#include "collbench/core/case/case.hpp"

namespace collbench {
namespace {

void add_axes(CaseId& id, const BatchCase& batch) {
  const Strategy& strategy = batch.strategy;
  const auto limit_of = [&](Fusion fusion) {
    return strategy.fusion == fusion ? std::optional(strategy.limit_bytes) : std::nullopt;
  };
  id.collective = batch.collective;
  id.layout = batch.layout;
  id.dtype = batch.dtype;
  id.reduction = batch.reduction;
  id.root = batch.root;
  id.wire = batch.wire;
  id.strategy = strategy.name;
  id.bucket_bytes = limit_of(Fusion::buckets);
  id.pack_below = limit_of(Fusion::small);
  id.streams = strategy.lanes;
  id.graph = strategy.recorded;
  id.placement = batch.placement;
  id.allocation = batch.allocation;
  id.registration = batch.registration;
  const std::vector<Operation> on_wire =
      batch_of({batch.collective, batch.wire.value_or(batch.dtype)}, batch.layout->sizes);
  id.bytes = message_bytes(on_wire, id.ranks);
  id.unaligned_tensors = count_unaligned(on_wire);
}

void add_axes(CaseId& id, const StepCase& step) {
  id.collective = CollectiveId::allreduce;
  id.strategy = step.sharding;
  id.reduction = step.reduction;
  id.bucket_bytes = step.bucket_bytes;
  id.graph = step.graph;
  id = id_of_step(id, step.name, *step.step);
}

void add_axes(CaseId& id, const LinkCase& link) {
  add_axes(id, link.transfer);
  id.link = link.link;
}

}  // namespace

CaseId identify(const Case& spec) {
  CaseId id{.ranks = spec.ranks(),
            .partition = spec.partition,
            .pacing = spec.pacing,
            .share_gpu = spec.share_gpu,
            .overlap_us = spec.overlap_us,
            .calls = spec.calls};
  std::visit([&](const auto& kind) { add_axes(id, kind); }, spec.kind);
  return id;
}

}  // namespace collbench
