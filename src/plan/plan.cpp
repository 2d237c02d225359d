#include "collbench/plan/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "collbench/workload/errors.hpp"

namespace collbench {
namespace {

// A launch that is being put together, and the copies around it.
struct Pending {
  Copy before;
  Launch launch;
  Copy after;
};

void add(Copy& copy, const Segment& segment) {
  if (segment.bytes > 0) {
    copy.segments.push_back(segment);
  }
}

// Gives each operation its memory.
class Placer {
 public:
  Placer(Plan& plan, const Workload& workload, BufferRules rules)
      : plan_(plan), workload_(workload), rules_(rules) {}

  void place(const Operation& operation, Pending& pending) {
    const Extents extents = extents_to_hold(operation);
    const BufferRule rule = rules_ == nullptr ? BufferRule::none : rules_(operation);
    const bool has_both = extents.input.count > 0 && extents.output.count > 0;
    const bool in_place = workload_.placement == Placement::in_place;
    Call call =
        has_both && (in_place ? rule != BufferRule::two_buffers : rule == BufferRule::one_buffer)
            ? overlapping(operation, extents, rule)
            : apart(operation, extents);

    // An output that is allocated anew holds no input yet.
    const bool views_overlap = has_both && in_place && !renews_outputs();
    TensorViews views{call.send, call.receive};
    if (call.in_place && !views_overlap) {
      views.input = carve(operation, extents.input);
      add(pending.before, {views.input, call.send, operation.bytes(extents.input)});
    } else if (views_overlap && !call.in_place) {
      views.output = call.send + operation.offset(extents.input, extents.output.first);
      add(pending.after, {call.receive, views.output, operation.bytes(extents.output)});
    }
    plan_.tensors.push_back(views);
    pending.launch.calls.push_back(std::move(call));
  }

 private:
  bool renews_outputs() const { return workload_.allocation == Allocation::per_repeat; }
  // NCCL's windows have one size and one arrangement on all ranks.
  bool is_symmetric() const { return workload_.registration == Registration::symmetric; }

  Extents extents_to_hold(const Operation& operation) const {
    const Extents own = operation.extents(plan_.member);
    const Extents roots = operation.extents({operation.root, plan_.member.ranks});
    return {is_symmetric() && own.input.count == 0 ? roots.input : own.input,
            is_symmetric() && own.output.count == 0 ? roots.output : own.output};
  }

  Call overlapping(const Operation& operation, const Extents& extents, BufferRule rule) {
    const Blocks whole =
        extents.input.count > extents.output.count ? extents.input : extents.output;
    const Address tensor = allocate_output(operation, whole);
    const Address output = tensor + operation.offset(whole, extents.output.first);
    return {operation, tensor + operation.offset(whole, extents.input.first),
            rule == BufferRule::result_first ? tensor : output, true};
  }

  Call apart(const Operation& operation, const Extents& extents) {
    if (extents.output.count == 0) {
      const Address input = carve(operation, extents.input);
      return {operation, input, input};
    }
    const Address output = allocate_output(operation, extents.output);
    return {operation, extents.input.count == 0 ? output : carve(operation, extents.input), output};
  }

  Address allocate_output(const Operation& operation, Blocks blocks) {
    return renews_outputs() ? fresh_buffer(operation.bytes(blocks)) : carve(operation, blocks);
  }

  // Lasting tensors share one buffer, as they do under a framework's caching allocator.
  Address carve(const Operation& operation, Blocks blocks) {
    std::uint64_t bytes = operation.bytes(blocks);
    if (operation.size.is_uneven()) {
      // Even an empty shard gets an address of its own, since MPI refuses two equal ones.
      bytes = std::max(bytes,
                       is_symmetric() ? operation.size.largest() * info(operation.dtype).bytes : 1);
    }
    Buffer& arena = plan_.buffers.front();
    const Address address{0, arena.bytes};
    arena.bytes += (bytes + kTensorAlignment - 1) / kTensorAlignment * kTensorAlignment;
    return address;
  }

  Address fresh_buffer(std::uint64_t bytes) {
    plan_.buffers.push_back({bytes, Allocation::per_repeat});
    return {plan_.buffers.size() - 1, 0};
  }

  Plan& plan_;
  const Workload& workload_;
  BufferRules rules_;
};

void add_steps(Plan& plan, std::size_t lane, Pending pending) {
  if (!pending.before.segments.empty()) {
    plan.steps.push_back({lane, std::move(pending.before)});
  }
  if (!pending.launch.calls.empty()) {
    plan.steps.push_back({lane, std::move(pending.launch)});
  }
  if (!pending.after.segments.empty()) {
    plan.steps.push_back({lane, std::move(pending.after)});
  }
}

struct LaneLoad {
  std::uint64_t bytes = 0;
  std::uint64_t calls = 0;

  bool operator<(const LaneLoad& other) const {
    return bytes != other.bytes ? bytes < other.bytes : calls < other.calls;
  }
};

// Each operation goes to the lane with the least to do so far.
std::size_t assign_lane(std::vector<LaneLoad>& loads, const Operation& operation) {
  const auto lightest = std::min_element(loads.begin(), loads.end());
  lightest->bytes += operation.size.largest() * info(operation.dtype).bytes;
  ++lightest->calls;
  return static_cast<std::size_t>(lightest - loads.begin());
}

}  // namespace

Plan make_plan(const Workload& workload, const Strategy& strategy, Member member,
               BufferRules rules) {
  if (workload.allocation == Allocation::per_repeat &&
      (strategy.recorded || workload.registration != Registration::none)) {
    throw InputError(
        fmt::format("{} fixed addresses, so it cannot follow --alloc per-repeat; drop one of them",
                    strategy.recorded ? "--graph replays" : "--register needs"));
  }
  Plan plan{.member = member,
            .buffers = {Buffer{}},
            .lanes = std::clamp<std::size_t>(workload.operations.size(), 1, strategy.lanes),
            .recorded = strategy.recorded,
            .batches_per_graph = strategy.batches_per_graph,
            .registration = workload.registration,
            .may_garble = workload.may_garble};

  Placer placer(plan, workload, rules);
  std::vector<LaneLoad> loads(plan.lanes);
  std::vector<Pending> pending(plan.lanes);
  for (const Operation& operation : workload.operations) {
    const std::size_t lane = assign_lane(loads, operation);
    placer.place(operation, pending[lane]);
    if (!strategy.grouped) {
      add_steps(plan, lane, std::exchange(pending[lane], {}));
    }
  }
  for (std::size_t lane = 0; lane < plan.lanes; ++lane) {
    add_steps(plan, lane, std::move(pending[lane]));
  }
  return plan;
}

std::uint64_t memory_bytes(const Plan& plan) {
  return std::accumulate(plan.buffers.begin(), plan.buffers.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const Buffer& each) { return sum + each.bytes; });
}

}  // namespace collbench
