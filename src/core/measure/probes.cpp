#include "collbench/core/measure/probes.hpp"

#include <algorithm>
#include <sstream>
#include <thread>

#include "collbench/base/text.hpp"
#include "collbench/core/measure/arrival_log.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {
namespace {

double probe_copy_share(LoadedCase& loaded, std::uint64_t repeats) {
  constexpr std::uint64_t kMostBatches = 7;
  const World& world = loaded.group().world();
  const auto range = loaded.timeline().range(Phase::copy_share);
  world.progress().enter("the timing of the copies");
  std::vector<double> shares(std::min(repeats, kMostBatches));
  for (double& share : shares) {
    loaded.line_up();
    const CopyTiming own = loaded.executable().time_copies();
    world.progress().reach(Point::none);
    const double batch_us = world.max(own.batch_us);
    share = batch_us > 0 ? world.max(own.copy_us) / batch_us : 0;
  }
  return median(shares);
}

// In the timed repeats, a blocking call hides when each rank reached it.
PerRank log_arrivals(LoadedCase& loaded, const Candidate& candidate,
                     std::span<const Straggler> suspects = {}) {
  constexpr std::size_t kFewestBatches = 20;
  constexpr std::size_t kMostBatches = 100;
  Progress& progress = loaded.group().world().progress();
  const auto range = loaded.timeline().range(Phase::per_rank);
  progress.enter("the batches of --per-rank");
  ArrivalLog log(loaded.plan(), loaded.group());
  for (auto left = std::clamp(candidate.timings.size(), kFewestBatches, kMostBatches); left > 0;
       --left) {
    loaded.line_up();
    log.record(loaded.executable());
    progress.reach(Point::none);
  }
  return log.finish(mapped(candidate.timings, &Timing::elapsed_us), suspects);
}

// A series of short batches is over within one of the scheduler's time slices, so another process
// can make a sound rank late in all of them. A rank is named only if it is late again after pauses.
PerRank probe_ranks(LoadedCase& loaded, const Candidate& candidate) {
  constexpr int kConfirmations = 3;
  constexpr std::chrono::milliseconds kPause{100};
  const World& world = loaded.group().world();
  PerRank per_rank = log_arrivals(loaded, candidate);
  for (int series = 0; series < kConfirmations && world.any(!per_rank.stragglers.empty());
       ++series) {
    std::this_thread::sleep_for(kPause);
    per_rank = log_arrivals(loaded, candidate, per_rank.stragglers);
  }
  return per_rank;
}

}  // namespace

void run_probes(LoadedCase& loaded, Candidate& candidate, const Schedule& schedule) {
  if (candidate.spec->load.compute_slices > 0) {
    return;  // With --overlap, only the communication-only run is probed.
  }
  CaseRecord& record = candidate.record;
  // If there is a script, its marks already time the copies. Idle ranks have no script, so the
  // decision is collective.
  if (record.metrics["extra_bytes"] && !loaded.group().world().any(!loaded.plan().script.empty())) {
    record.metrics.set("copy_pct", 100 * probe_copy_share(loaded, record.samples_us.size()));
  }
  if (schedule.per_rank) {
    record.per_rank = std::make_shared<const PerRank>(probe_ranks(loaded, candidate));
  }
}

std::vector<LibraryUse> probe_library(LoadedCase& loaded) {
  if (!loaded.backend().observes_library()) {
    return {};
  }
  const World& world = loaded.group().world();
  const auto range = loaded.timeline().range(Phase::library_choice);
  world.progress().enter("the batch that shows the library's choices");
  loaded.line_up();
  const std::string own = sum_of(loaded.executable().observe_library(), [](const LibraryUse& use) {
    return fmt::format("{} {} {} {} {} {} {}\n", use.kind.function, use.kind.ranks, use.kind.nodes,
                       use.bytes, use.choice.algorithm, use.choice.protocol, use.choice.ctas);
  });
  world.progress().reach(Point::none);
  std::istringstream shared(
      world.first_message(own.empty() ? std::nullopt : std::optional(own)).value_or(""));
  std::vector<LibraryUse> uses;
  for (LibraryUse use; shared >> use.kind.function >> use.kind.ranks >> use.kind.nodes >>
                       use.bytes >> use.choice.algorithm >> use.choice.protocol >>
                       use.choice.ctas;) {
    // NCCL gives no count for CollNet, nor for NVLS across nodes.
    use.choice.ctas = use.choice.ctas == "0" ? "" : use.choice.ctas;
    uses.push_back(use);
  }
  return uses;
}

}  // namespace collbench
