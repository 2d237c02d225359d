#include <algorithm>
#include <map>

#include "collbench/backends/nccl/arena.hpp"
#include "collbench/backends/nccl/device_copies.hpp"
#include "collbench/backends/nccl/device_script.hpp"
#include "collbench/backends/nccl/observer.hpp"
#include "collbench/backends/nccl/support.hpp"
#include "collbench/backends/nccl/variables.hpp"
#include "collbench/core/plan/copy_range.hpp"
#include "collbench/core/plan/stopwatch.hpp"
#include "collbench/core/plan/storage.hpp"

namespace collbench {
namespace {

// The first lane carries the clock, so a plan with one lane pays for no wait between streams.
// The other lanes fork from it after the start event and join it before the stop event.
class NcclExecutable final : public Executable {
 public:
  NcclExecutable(const Plan& plan, NcclArena& arena)
      : plan_(plan),
        arena_(arena),
        context_(arena.context()),
        storage_(arena.storage_for(plan)),
        copies_(plan, storage_, context_.lanes.front().stream()) {}

  void construct() override {
    lanes_ = arena_.registered_lanes(plan_);
    lane_of_action_ = mapped(plan_.actions, [&](const Action& action) {
      return *std::ranges::find(lanes_, context_.controls.lane_of(plan_, action), &NcclLane::lane);
    });
    // NCCL also looks at each call whether one of its two variables is set. If neither is, it takes
    // a call that cannot run for an internal error, and may put NVLS in place of the forced choice.
    for (const NcclLane* const each : lanes_) {
      if (const LibraryChoice& choice = each->lane().choice; choice.restricts_algorithms()) {
        forcing_.emplace(choice);
      }
    }
    if (plan_.recorded) {
      record_graphs();
    }
    if (!plan_.script.empty() && !graph_) {
      const auto streams = mapped(std::span(lanes_).first(plan_.streams), &NcclLane::stream);
      script_.emplace(plan_, streams, plan_.computes ? &context_.compute.value() : nullptr,
                      context_.timeline);
    }
  }

  void fill(std::span<const Region> regions) override {
    context_.data.fill(regions, storage_, stream());
  }

  CheckResult check(std::span<const Region> regions) override {
    return context_.data.check(regions, storage_, stream());
  }

  std::optional<std::string> why_ordinary_kernels() const override {
    if (context_.settings.gpus.shared) {
      return "ranks share a GPU, and talk over sockets";
    }
    if (!arena_.has_windows()) {
      return "NCCL made no window, which happens where the GPUs cannot reach each other directly";
    }
    return why_no_symmetric_kernel(plan_, context_.nccl);
  }

  std::optional<std::string> why_refused() const override { return why_refused_; }

  // A replayed graph gives no events, so its calls are launched plainly.
  std::vector<LibraryUse> observe_library() override {
    allocate_per_repeat();
    return observe_nccl([this] { run_plainly(); });
  }

  void reset() override { storage_.release_per_repeat(); }

  // MPI's barrier lets the ranks go at different moments, and an early rank's start event would
  // land on an idle stream and time its wait for the last.
  void line_up() override {
    if (context_.stream_barrier) {
      context_.stream_barrier->enqueue(lane(0));
    }
  }

  void launch(std::uint64_t batches) override {
    host_clock_.restart();
    record(start_);
    allocate_per_repeat();
    for (; long_graph_ && batches >= plan_.batches_per_graph; batches -= plan_.batches_per_graph) {
      replay(long_graph_);
    }
    for (; batches > 0; --batches) {
      if (script_) {
        script_->enqueue([this](const Issue& next) { issue(next); });
      } else {
        graph_ ? replay(graph_) : enqueue_actions(all_actions());
      }
    }
    record(stop_);
    launch_us_ = host_clock_.elapsed_us();
  }

  Timing wait() override {
    wait_until_idle(lanes_);
    if (context_.settings.host_clock) {
      return {host_clock_.elapsed_us(), launch_us_};
    }
    return {microseconds_between(start_, stop_), launch_us_, script_ ? script_->compute_us() : 0};
  }

  std::vector<double> mark_times() const override {
    return script_ ? script_->marks_us(start_) : std::vector<double>();
  }

  void run_part(std::size_t part) override {
    const ActionRange actions = plan_.parts[part].actions;
    plan_.recorded ? replay(graph_of(actions)) : enqueue_actions(actions);
    wait_until_idle(lanes_);
  }

  // No event can be timed inside a graph, so the copies run once more without the calls.
  CopyTiming time_copies() override {
    if (plan_.recorded && !copies_graph_) {
      copies_graph_ = capture({all_actions()}, 1, Actions::packing);
      replay(copies_graph_);
      line_up();
    }
    launch(1);
    const double batch_us = wait().elapsed_us;
    host_clock_.restart();
    record(start_);
    copies_graph_ ? replay(copies_graph_) : enqueue_actions(all_actions(), Actions::packing);
    record(stop_);
    return {batch_us, std::min(batch_us, wait().elapsed_us)};
  }

 private:
  enum class Actions : std::uint8_t { all, packing };

  const NcclLane& lane(std::size_t number) const { return *lanes_[number]; }
  ActionRange all_actions() const { return {0, plan_.actions.size()}; }
  cudaStream_t stream() const { return lane(0).stream(); }

  void allocate_per_repeat() {
    if (storage_.moves()) {
      storage_.allocate_per_repeat();
      copies_.follow_buffers(stream());
    }
  }

  void record(const Event& event) const {
    if (!context_.settings.host_clock) {
      record_event(event, stream());
    }
  }

  void replay(const GraphExec& graph, std::size_t on_stream = 0) const {
    check_cuda(cudaGraphLaunch(graph.get(), lane(on_stream).stream()), "cudaGraphLaunch");
  }

  void run_plainly() {
    std::ranges::for_each(issued_ranges(plan_), [&](ActionRange range) { enqueue_actions(range); });
    wait_until_idle(lanes_);
  }

  // The whole plan becomes one graph, whose marks are left out because they could not be timed.
  // With compute, which must stay outside to be timed, each range of the script becomes a graph
  // instead.
  void record_graphs() {
    const std::vector<ActionRange> ranges = issued_ranges(plan_);
    // NCCL connects at an algorithm's first use, which is better kept out of a capture.
    run_plainly();
    if (plan_.computes) {
      std::ranges::for_each(ranges, [&](ActionRange range) { graph_of(range); });
      return;
    }
    graph_ = capture(ranges, 1);
    if (plan_.batches_per_graph > 1) {
      long_graph_ = capture(ranges, plan_.batches_per_graph);
    }
  }

  const GraphExec& graph_of(ActionRange range) {
    GraphExec& graph = range_graphs_[range];
    if (!graph) {
      graph = capture({range}, 1);
    }
    return graph;
  }

  // A script orders the streams itself.
  void issue(const Issue& next) {
    plan_.recorded ? replay(graph_of(next.actions), next.stream)
                   : enqueue_on_lanes(next.actions, Actions::all);
  }

  void enqueue_actions(ActionRange range, Actions actions = Actions::all) {
    for (std::size_t side = 1; side < plan_.streams; ++side) {
      lane(side).wait_for(lane(0));
    }
    enqueue_on_lanes(range, actions);
    for (std::size_t side = 1; side < plan_.streams; ++side) {
      lane(0).wait_for(lane(side));
    }
  }

  // Actions go out in the plan's order, which the members of each group share: several
  // communicators can deadlock otherwise.
  void enqueue_on_lanes(ActionRange range, Actions actions) {
    for (std::size_t number = range.first; number < range.end; ++number) {
      const Action& action = plan_.actions[number];
      const auto* const copy = std::get_if<Copy>(&action.work);
      if (copy == nullptr && actions == Actions::all) {
        enqueue(std::get<Launch>(action.work), *lane_of_action_[number]);
      } else if (copy != nullptr &&
                 (actions == Actions::all || copy->kind != CopyKind::placement)) {
        in_range_of(*copy, context_.timeline,
                    [&] { copies_.enqueue(*copy, lane(action.lane).stream()); });
      }
    }
  }

  void enqueue(const Launch& launch, const NcclLane& target) try {
    target.enqueue(launch, storage_);
  } catch (const InvalidUsage&) {
    if (!target.lane().choice.restricts_algorithms()) {
      throw;
    }
    const Operation& first = launch.calls.front().operation;
    why_refused_ =
        fmt::format("NCCL cannot run this {} of {} that way on these GPUs and this network",
                    describe(first.collective).name, info(first.dtype).name);
  }

  // The timing events stay outside: one that is recorded during a capture cannot be timed.
  GraphExec capture(const std::vector<ActionRange>& ranges, std::uint64_t batches,
                    Actions actions = Actions::all) {
    // Thread-local, or calls made by NCCL's own threads would invalidate the capture.
    check_cuda(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal),
               "cudaStreamBeginCapture");
    for (std::uint64_t batch = 0; batch < batches; ++batch) {
      std::ranges::for_each(ranges, [&](ActionRange range) { enqueue_actions(range, actions); });
    }
    cudaGraph_t captured = nullptr;
    check_cuda(cudaStreamEndCapture(stream(), &captured), "cudaStreamEndCapture");
    const Graph graph(captured);
    cudaGraphExec_t instance = nullptr;
    check_cuda(cudaGraphInstantiateWithFlags(&instance, graph.get(), 0), "cudaGraphInstantiate");
    return GraphExec(instance);
  }

  const Plan& plan_;
  NcclArena& arena_;
  NcclContext& context_;
  // Until construct, the first lane stands in for them, so that data can already be filled in.
  std::vector<const NcclLane*> lanes_ =
      std::vector<const NcclLane*>(plan_.lanes.size(), &context_.lanes.front());
  std::vector<const NcclLane*> lane_of_action_;
  std::optional<ForcingVariables> forcing_;
  std::optional<std::string> why_refused_;
  Storage storage_;
  DeviceCopies copies_;
  Event start_ = make_event();
  Event stop_ = make_event();
  GraphExec graph_;
  GraphExec long_graph_;
  GraphExec copies_graph_;
  std::map<ActionRange, GraphExec> range_graphs_;
  std::optional<DeviceScript> script_;
  Stopwatch host_clock_;
  double launch_us_ = 0;
};

}  // namespace

std::unique_ptr<Executable> NcclArena::prepare(const Plan& plan) {
  if (plan.computes && !context_.compute) {
    context_.compute.emplace(context_.group.world().rank());
  }
  return std::make_unique<NcclExecutable>(plan, *this);
}

}  // namespace collbench
