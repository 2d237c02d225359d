#include "collbench/nccl/executable.hpp"

#include <fmt/format.h>

#include <thread>

#include "collbench/nccl/registration.hpp"
#include "collbench/plan/stopwatch.hpp"
#include "collbench/plan/storage.hpp"
#include "collbench/workload/errors.hpp"

namespace collbench {
namespace {

// The first lane carries the clock, so a plan with one lane pays for no wait between streams.
// The other lanes fork from it after the start event and join it before the stop event.
class NcclExecutable final : public Executable {
 public:
  NcclExecutable(const Plan& plan, NcclContext& context)
      : plan_(plan),
        context_(context),
        main_(context.lanes.front()),
        storage_(plan, device_allocator(context.nccl, plan.registration), context.timeline) {
    for (const auto buffer : storage_.lasting()) {
      check_cuda(cudaMemsetAsync(buffer.data(), 0, buffer.size(), main_.stream()),
                 "cudaMemsetAsync");
    }
    check_cuda(cudaStreamSynchronize(main_.stream()), "cudaStreamSynchronize");
  }

  void construct() override {
    while (context_.lanes.size() < plan_.lanes) {
      context_.lanes.emplace_back(context_.nccl, context_.group, context_.lanes.size());
    }
    for (std::size_t lane = 0; lane < plan_.lanes && plan_.registration != Registration::none;
         ++lane) {
      register_with(context_.lanes[lane]);
    }
    if (plan_.recorded) {
      // NCCL connects at an algorithm's first use, which is better kept out of a capture.
      enqueue_steps();
      poll_until_idle();
      graph_ = capture(1);
      if (plan_.batches_per_graph > 1) {
        long_graph_ = capture(plan_.batches_per_graph);
      }
    }
  }

  void fill(std::span<const Region> regions) override {
    context_.data.fill(regions, storage_, main_.stream());
  }

  CheckResult check(std::span<const Region> regions) override {
    return context_.data.check(regions, storage_, main_.stream());
  }

  void reset() override { storage_.release_per_repeat(); }

  void launch(std::uint64_t batches) override {
    host_clock_.restart();
    record(start_);
    storage_.allocate_per_repeat();
    for (; long_graph_ && batches >= plan_.batches_per_graph; batches -= plan_.batches_per_graph) {
      replay(long_graph_);
    }
    for (; batches > 0; --batches) {
      graph_ ? replay(graph_) : enqueue_steps();
    }
    record(stop_);
    launch_us_ = host_clock_.elapsed_us();
  }

  Timing wait() override {
    poll_until_idle();
    if (context_.settings.host_clock) {
      return {host_clock_.elapsed_us(), launch_us_};
    }
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()),
               "cudaEventElapsedTime");
    return {1000.0 * milliseconds, launch_us_};
  }

 private:
  void register_with(NcclLane& lane) {
    // NCCL 2.27 never reuses a window's addresses, and has only one GPU's worth of them.
    if (plan_.registration == Registration::symmetric && context_.nccl.is_before(28)) {
      lane.renew_communicator();
    }
    for (const auto buffer : storage_.lasting()) {
      registered_.emplace_back(context_.nccl, lane.communicator(), buffer, plan_.registration);
    }
  }

  void record(const Event& event) const {
    if (!context_.settings.host_clock) {
      check_cuda(cudaEventRecord(event.get(), main_.stream()), "cudaEventRecord");
    }
  }

  void replay(const GraphExec& graph) const {
    check_cuda(cudaGraphLaunch(graph.get(), main_.stream()), "cudaGraphLaunch");
  }

  // Steps go out in the plan's order, which is the same on every rank: several communicators
  // can deadlock otherwise.
  void enqueue_steps() const {
    for (std::size_t side = 1; side < plan_.lanes; ++side) {
      context_.lanes[side].wait_for(main_);
    }
    for (const Step& step : plan_.steps) {
      std::visit([&](const auto& action) { context_.lanes[step.lane].enqueue(action, storage_); },
                 step.action);
    }
    for (std::size_t side = 1; side < plan_.lanes; ++side) {
      main_.wait_for(context_.lanes[side]);
    }
  }

  // The timing events stay outside: one that is recorded during a capture cannot be timed.
  GraphExec capture(std::uint64_t batches) const {
    // Thread-local, or calls made by NCCL's own threads would invalidate the capture.
    check_cuda(cudaStreamBeginCapture(main_.stream(), cudaStreamCaptureModeThreadLocal),
               "cudaStreamBeginCapture");
    for (std::uint64_t batch = 0; batch < batches; ++batch) {
      enqueue_steps();
    }
    cudaGraph_t captured = nullptr;
    check_cuda(cudaStreamEndCapture(main_.stream(), &captured), "cudaStreamEndCapture");
    const Graph graph(captured);
    cudaGraphExec_t instance = nullptr;
    check_cuda(cudaGraphInstantiateWithFlags(&instance, graph.get(), 0), "cudaGraphInstantiate");
    return GraphExec(instance);
  }

  // cudaStreamSynchronize would never return once a peer is lost. On an error the job is aborted
  // without ncclCommAbort, which waits for captured graphs to be destroyed.
  void poll_until_idle() const {
    const Stopwatch waiting;
    const double deadline = context_.settings.batch_deadline.count();
    while (true) {
      const cudaError_t state = cudaStreamQuery(main_.stream());
      for (std::size_t lane = 0; lane < plan_.lanes; ++lane) {
        context_.lanes[lane].check_async_error();
      }
      if (state != cudaErrorNotReady) {
        return check_cuda(state, "the batch");
      }
      if (deadline > 0 && waiting.elapsed_seconds() > deadline) {
        throw LibraryError(
            fmt::format("the batch did not finish in {:g} s; a peer may be stuck or unreachable "
                        "(NCCL_DEBUG=INFO shows the transports in use)",
                        deadline));
      }
      // NCCL's proxy thread may be bound to the same core.
      std::this_thread::yield();
    }
  }

  const Plan& plan_;
  NcclContext& context_;
  const NcclLane& main_;
  Storage storage_;
  Event start_ = make_timing_event();
  Event stop_ = make_timing_event();
  // In this order: graphs must go before the registrations, and those before the memory.
  std::deque<RegisteredBuffer> registered_;
  GraphExec graph_;
  GraphExec long_graph_;
  Stopwatch host_clock_;
  double launch_us_ = 0;
};

}  // namespace

std::unique_ptr<Executable> make_nccl_executable(const Plan& plan, NcclContext& context) {
  return std::make_unique<NcclExecutable>(plan, context);
}

}  // namespace collbench
