#include "collbench/core/plan/placer.hpp"

#include <algorithm>
#include <utility>

namespace collbench {
namespace {

void add(Copy& copy, const Segment& segment) {
  if (segment.bytes > 0) {
    copy.segments.push_back(segment);
  }
}

bool overlaps_under(BufferRule rule, bool wants_in_place) {
  return wants_in_place ? rule != BufferRule::two_buffers : rule == BufferRule::one_buffer;
}

// In place, the larger of the input and the output is the tensor, and the other is a view into it.
Blocks larger_of(const Operation& operation, const Extents& extents) {
  const auto size = [&](Blocks blocks) { return std::pair(operation.bytes(blocks), blocks.count); };
  return size(extents.input) > size(extents.output) ? extents.input : extents.output;
}

// The output of an exchange replaces its input from the start.
std::uint64_t offset_in_place(const Operation& operation, Blocks tensor, Blocks view) {
  return describe(operation.collective).exchanges ? 0 : operation.offset(tensor, view.first);
}

}  // namespace

BufferRule Placer::rule_for(const Operation& operation) const {
  return rules_ == nullptr ? BufferRule::none : rules_(operation);
}

Extents Placer::extents_to_hold(const Operation& operation) const {
  const Extents own = operation.extents(plan_.member);
  const Extents held =
      is_symmetric() ? operation.extents({operation.root, plan_.member.ranks}) : own;
  return {(own.input.count == 0 ? held : own).input, (own.output.count == 0 ? held : own).output};
}

// Lasting tensors share one buffer, as they do under a framework's caching allocator.
Address Placer::carve(const Operation& operation, Blocks blocks, std::uint64_t& next) const {
  std::uint64_t bytes = operation.bytes(blocks);
  if (operation.size.is_uneven()) {
    // Even an empty shard gets an address of its own, since MPI refuses two equal ones.
    const std::uint64_t most_on_any_rank = describe(operation.collective).takes_matrix
                                               ? operation.size.whole(1)
                                               : operation.size.largest();
    bytes = std::max(bytes, is_symmetric() ? most_on_any_rank * info(operation.dtype).bytes : 1);
  }
  const std::uint64_t padded = (bytes + kTensorAlignment - 1) / kTensorAlignment * kTensorAlignment;
  return {0, std::exchange(next, next + padded)};
}

template <typename Input, typename Output>
Call Placer::arrange(const Operation& operation, bool overlaps, BufferRule rule,
                     Input allocate_input, Output allocate_output) const {
  const Extents extents = extents_to_hold(operation);
  if (extents.output.count == 0) {
    const Address input = allocate_input(extents.input);
    return {operation, input, input, false, plan_.member};
  }
  const Blocks whole = larger_of(operation, extents);
  if (extents.input.count == 0 || !overlaps) {
    // If the output is to be copied back into the input, the input needs room for it.
    const Blocks input = rule == BufferRule::two_buffers ? whole : extents.input;
    const Address output = allocate_output(extents.output);
    return {operation, extents.input.count == 0 ? output : allocate_input(input), output, false,
            plan_.member};
  }
  const Address tensor = allocate_output(whole);
  const Address output = tensor + offset_in_place(operation, whole, extents.output);
  return {operation, tensor + offset_in_place(operation, whole, extents.input),
          rule == BufferRule::result_first ? tensor : output, true, plan_.member};
}

Call Placer::hold(const Operation& operation, bool overlaps, BufferRule rule) {
  const auto lasting = [&](Blocks blocks) {
    return carve(operation, blocks, plan_.buffers.front().bytes);
  };
  return arrange(operation, overlaps, rule, lasting, [&](Blocks blocks) {
    if (!renews_outputs()) {
      return lasting(blocks);
    }
    plan_.buffers.push_back({operation.bytes(blocks), Allocation::per_repeat});
    return Address{plan_.buffers.size() - 1, 0};
  });
}

void Placer::place(std::size_t tensor, PendingLaunch& pending) {
  const Operation& operation = workload_.operations[tensor];
  const BufferRule rule = rule_for(operation);
  Call call =
      hold(operation, overlaps_under(rule, workload_.placement == Placement::in_place), rule);

  TensorViews views{call.send, call.receive};
  // Nothing is copied if the call already has the tensor's placement.
  const Extents copied = call.in_place == views_overlap() ? Extents() : extents_to_hold(operation);
  if (call.in_place && !views_overlap()) {
    // An output that is allocated anew holds no input yet.
    views.input = carve(operation, copied.input, plan_.buffers.front().bytes);
    add(pending.before, {views.input, call.send, operation.bytes(copied.input)});
  } else if (copied.input.count > 0 && copied.output.count > 0) {
    views.output = call.send + offset_in_place(operation, copied.input, copied.output);
    add(pending.after, {call.receive, views.output, operation.bytes(copied.output)});
  }
  plan_.tensors[tensor] = views;
  pending.launch.calls.push_back(std::move(call));
}

// In place wherever the collective allows it, since that halves the staging area.
Call Placer::stage(const CallTensors& tensors_of_call, std::uint64_t& next) const {
  Operation fused = fuse(workload_.operations, tensors_of_call.tensors);
  fused.dtype = workload_.wire.value_or(fused.dtype);
  const BufferRule rule = rule_for(fused);
  const auto allocate = [&](Blocks blocks) { return carve(fused, blocks, next); };
  return arrange(fused, overlaps_under(rule, !describe(fused.collective).exchanges), rule, allocate,
                 allocate);
}

// The staging area is rank-major: each of its blocks holds that block of every tensor.
void Placer::pack(const CallTensors& tensors_of_call, std::uint64_t& next, PendingLaunch& pending) {
  Call call = stage(tensors_of_call, next);
  const Operation& fused = call.operation;
  for (const std::size_t tensor : tensors_of_call.tensors) {
    const Call held = hold(workload_.operations[tensor], views_overlap(), BufferRule::none);
    plan_.tensors[tensor] = {held.send, held.receive};
  }
  const auto for_each_part = [&](Blocks view, std::uint64_t block, Address staged, auto visit) {
    staged = staged + fused.offset(view, block);
    for (const std::size_t tensor : tensors_of_call.tensors) {
      const Operation& operation = workload_.operations[tensor];
      const std::uint64_t staged_bytes = operation.size.of(block) * info(fused.dtype).bytes;
      visit(plan_.tensors[tensor], operation.offset(view, block), operation.bytes({block, 1}),
            staged, staged_bytes);
      staged = staged + staged_bytes;
    }
  };

  const Extents extents = fused.extents(plan_.member);
  for (std::uint64_t block = extents.input.first; block < extents.input.end(); ++block) {
    for_each_part(extents.input, block, call.send,
                  [&](const TensorViews& views, auto offset, auto bytes, Address staged, auto) {
                    add(pending.before, {views.input + offset, staged, bytes});
                  });
  }
  for (std::uint64_t block = extents.output.first; block < extents.output.end(); ++block) {
    // In place, what a rank sends to itself is there already, unless the wire has rounded it.
    const Source source = describe(fused.collective).source(fused.role(plan_.member), block);
    if (views_overlap() && !workload_.wire && source.rank == plan_.member.rank &&
        source.block == block) {
      continue;
    }
    for_each_part(extents.output, block, call.receive,
                  [&](const TensorViews& views, auto offset, auto, Address staged, auto bytes) {
                    add(pending.after, {staged, views.output + offset, bytes});
                  });
  }

  pending.before.kind = CopyKind::pack;
  pending.after.kind = CopyKind::unpack;
  if (workload_.wire) {
    const DType stored = workload_.operations[tensors_of_call.tensors.front()].dtype;
    pending.before.conversion = {stored, fused.dtype};
    pending.after.conversion = {fused.dtype, stored};
  }
  pending.launch.calls.push_back(std::move(call));
}

}  // namespace collbench
