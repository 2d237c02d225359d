#include "collbench/backends/mpi/executable.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "collbench/backends/mpi/host_data.hpp"
#include "collbench/backends/mpi/host_script.hpp"
#include "collbench/backends/mpi/lane.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/core/plan/stopwatch.hpp"
#include "collbench/core/plan/storage.hpp"

namespace collbench {
namespace {

// Straight from the kernel, as cudaMalloc comes from the driver. With malloc, the cost of
// --alloc per-repeat would depend on what earlier cases had freed.
void* allocate_on_host(std::uint64_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw OutOfMemory("could not allocate {} bytes of host memory", bytes);
  }
  return memory;
}

class MpiExecutable final : public Executable {
 public:
  MpiExecutable(const Plan& plan, MpiContext& context, Storage storage)
      : plan_(plan), context_(context), storage_(std::move(storage)) {}

  void construct() override {
    for (std::size_t lane = 0; lane < plan_.lanes.size(); ++lane) {
      lanes_.emplace_back(plan_, lane, storage_, context_);
    }
    if (!plan_.script.empty()) {
      script_.emplace(plan_, lanes_, context_);
    }
  }

  void fill(std::span<const Region> regions) override {
    for (const Region& region : regions) {
      fill_on_host(storage_.at(region.address), region.count, region.pattern);
    }
  }

  CheckResult check(std::span<const Region> regions) override {
    CheckResult total;
    for (std::size_t number = 0; number < regions.size(); ++number) {
      const Region& region = regions[number];
      const CheckResult one =
          check_on_host(storage_.at(region.address), region.count, region.pattern);
      total.wrong += one.wrong;
      if (one.first && !total.first) {
        total.first = Mismatch{number, one.first->index, one.first->actual_bits};
      }
    }
    return total;
  }

  std::optional<std::string> why_refused() const override {
    const auto reasons = present_in(lanes_, &MpiLane::why_refused);
    return reasons.empty() ? std::nullopt : std::optional(reasons.front());
  }

  void reset() override { storage_.release_per_repeat(); }

  void launch(std::uint64_t batches) override {
    forced_.apply();
    clock_.restart();
    if (storage_.moves()) {
      storage_.allocate_per_repeat();
    }
    start_batch();
    // MPI may not be given buffers that are still in use.
    for (std::uint64_t batch = 1; batch < batches; ++batch) {
      finish_batch();
      start_batch();
    }
    launch_us_ = clock_.elapsed_us();
  }

  // Blocking and non-blocking collectives do not match, so the choice holds until the batch has
  // ended.
  bool post() override {
    is_posted_ = std::ranges::all_of(lanes_, &MpiLane::can_post);
    allow_blocking(!is_posted_);
    forced_.apply();
    (is_posted_ && script_) ? script_->post() : launch(1);
    return is_posted_;
  }

  Timing wait() override {
    if (std::exchange(is_posted_, false)) {
      script_ ? script_->finish_communication() : finish_batch();
      allow_blocking(true);
    }
    // If blocking calls have done it all, reading the clock again would only add our own time.
    Timing timing{launch_us_, launch_us_, script_ ? script_->compute_us() : 0};
    if (any_busy(lanes_)) {
      finish_batch();
      timing = {clock_.elapsed_us(), launch_us_};
    }
    forced_.restore();
    return timing;
  }

  std::vector<double> mark_times() const override {
    return script_ ? script_->marks_us() : std::vector<double>();
  }

  void run_part(std::size_t part) override {
    forced_.apply();
    std::ranges::for_each(lanes_,
                          [&](MpiLane& lane) { lane.start_actions(plan_.parts[part].actions); });
    finish_batch();
    forced_.restore();
  }

  CopyTiming time_copies() override {
    CopyTiming timing;
    std::ranges::for_each(lanes_, [&](MpiLane& lane) { lane.tally_copies_in(&timing.copy_us); });
    launch(1);
    timing.batch_us = wait().elapsed_us;
    std::ranges::for_each(lanes_, [](MpiLane& lane) { lane.tally_copies_in(nullptr); });
    return timing;
  }

 private:
  void start_batch() {
    if (script_) {
      return script_->run();
    }
    std::ranges::for_each(lanes_, &MpiLane::start);
  }

  void allow_blocking(bool allowed) {
    std::ranges::for_each(lanes_, [&](MpiLane& lane) { lane.allow_blocking(allowed); });
  }

  void finish_batch() {
    while (any_busy(lanes_)) {
      make_progress(lanes_, context_.group.oversubscribed());
    }
  }

  const Plan& plan_;
  MpiContext& context_;
  Storage storage_;
  ForcedAlgorithms forced_{plan_, context_.controls};
  std::deque<MpiLane> lanes_;
  std::optional<HostScript> script_;
  Stopwatch clock_;
  double launch_us_ = 0;
  bool is_posted_ = false;
};

class MpiArena final : public Arena {
 public:
  MpiArena(std::uint64_t bytes, MpiContext& context)
      : context_(context), memory_(allocator_, bytes) {
    std::memset(memory_.bytes().data(), 0, memory_.bytes().size());
  }

  std::unique_ptr<Executable> prepare(const Plan& plan) override {
    return std::make_unique<MpiExecutable>(plan, context_,
                                           Storage(plan, memory_, allocator_, context_.timeline));
  }

 private:
  MpiContext& context_;
  Allocator allocator_ = host_allocator();
  Memory memory_;
};

}  // namespace

Allocator host_allocator() {
  return {allocate_on_host, [](void* memory, std::uint64_t bytes) { munmap(memory, bytes); }};
}

std::unique_ptr<Arena> make_mpi_arena(std::uint64_t bytes, MpiContext& context) {
  return std::make_unique<MpiArena>(bytes, context);
}

}  // namespace collbench
