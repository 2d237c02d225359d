#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/text.hpp"
#include "collbench/core/case/case.hpp"

namespace collbench {
namespace {

void add_sizes(CaseId& id, const std::vector<Operation>& on_wire) {
  id.bytes = id.tensor_bytes = message_bytes(on_wire, id.ranks);
  for (const Operation& call : on_wire) {
    id.bytes_per_rank += call.size.largest() * info(call.dtype).bytes;
    id.bus_bytes += call.bus_bytes(id.ranks);
  }
}

void add_groups(CaseId& id, const Partition& partition) {
  if (!partition.name.empty()) {
    id.set("groups", partition.name);
    id.set("job_ranks", std::to_string(partition.job_ranks));
  }
}

void add_limit(CaseId& id, const Strategy& strategy) {
  if (strategy.has_limit()) {
    id.set(strategy.fusion == Fusion::buckets ? "bucket" : "pack_below",
           format_bytes(strategy.limit_bytes));
  }
}

void add_axes(CaseId& id, const BatchCase& batch, const Partition& partition) {
  const Strategy& strategy = batch.strategy;
  id.collective = describe(batch.collective).name;
  id.layout = batch.layout;
  id.dtype = info(batch.dtype).name;
  id.strategy = strategy.name;
  id.placement = name_of(batch.placement);
  id.set("op", batch.reduction == Reduction::sum ? "" : name_of(batch.reduction));
  id.set("root", batch.root == 0 ? "" : std::to_string(batch.root));
  const Traffic& traffic = batch.layout->traffic;
  id.set("skew", traffic.skew.value_or(1) == 1 ? "" : fmt::to_string(*traffic.skew));
  id.set("spread", traffic.spread.value_or(0) == 0 ? "" : fmt::to_string(*traffic.spread));
  add_groups(id, partition);
  id.set("wire", batch.wire ? info(*batch.wire).name : "");
  add_limit(id, strategy);
  id.set("streams", std::to_string(strategy.lanes));
  id.set("graph", strategy.recorded ? "1" : "");
  id.set("alloc", name_of(batch.allocation));
  id.set("register", name_of(batch.registration));

  const DType wire = batch.wire.value_or(batch.dtype);
  const std::vector<Operation> on_wire = batch.operations(wire);
  add_sizes(id, on_wire);
  id.tensor_bytes = id.bytes / info(wire).bytes * info(batch.dtype).bytes;
  id.tensors = on_wire.size();
  id.unaligned_tensors = count_unaligned(on_wire);
}

void add_axes(CaseId& id, const StepCase& step, const Partition& partition) {
  const std::vector<Operation> calls = step.step->calls();
  const DType dtype = step.dtype.value_or(calls.front().dtype);
  id.kind = CaseKind::step;
  id.collective = kStepName;
  id.layout = std::make_shared<const Layout>(Layout{step.name, mapped(calls, &Operation::size)});
  id.collectives = calls.size();
  id.dtype = step.dtype || std::ranges::count(calls, dtype, &Operation::dtype) == std::ssize(calls)
                 ? info(dtype).name
                 : "mixed";
  id.strategy = step.fused_by.name == kEach.name ? step.sharding : step.fused_by.name;
  id.set("op", step.reduction == Reduction::sum ? "" : name_of(step.reduction));
  append(id.settings, step.settings);
  add_groups(id, partition);
  id.set("bucket", step.bucket_bytes ? format_bytes(*step.bucket_bytes) : "");
  add_limit(id, step.fused_by);
  id.set("graph", step.graph ? "1" : "");
  add_sizes(id, calls);
  for (const Transfer& transfer : step.step->transfers) {
    id.tensors += step.step->batches[transfer.batch].workload.operations.size();
  }
}

void add_axes(CaseId& id, const LinkCase& link, const Partition& partition) {
  for (const std::string_view setting : split(link.link.name, '/')) {
    id.set(setting.substr(0, setting.find(':')), setting.substr(setting.find(':') + 1));
  }
  add_axes(id, link.transfer, partition);
  id.kind = CaseKind::link;
  id.collective = kLinksName;
  id.link_ends = {link.link.from, link.link.to};
}

}  // namespace

// Settings are set in the order of kAxes, which is their order in the name.
CaseId identify(const Case& spec) {
  CaseId id{.ranks = spec.ranks(), .calls = spec.calls};
  std::visit([&](const auto& kind) { add_axes(id, kind, *spec.partition); }, spec.kind);
  const Pacing& pacing = spec.pacing;
  id.set("timing", name_of(pacing.method));
  id.set("depth", std::to_string(pacing.depth));
  id.set("across", name_of(pacing.across));
  if (spec.overlap_us) {
    id.set("overlap", spec.overlap_us > 0 ? std::to_string(*spec.overlap_us) : "auto");
  }
  id.set("share_gpu", spec.share_gpu ? "1" : "");
  if (pacing.blocking != Blocking::none) {
    id.set("blocking", std::to_string(static_cast<int>(pacing.blocking)));
  }
  id.set("library", spec.is_tuned ? "tuned" : "");
  for (const LibraryAxis& axis : kLibraryAxes) {
    id.set(axis.key,
           spec.is_tuned || spec.library.empty() ? "" : spec.library.front().choice.*axis.member);
  }
  return id;
}

}  // namespace collbench
