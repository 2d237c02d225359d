// What a benchmark of the cluster says that a job's calls should take.
#include <set>

#include "collbench/tools/analysis/predictor.hpp"
#include "collbench/tools/diagnosis/stages.hpp"

namespace collbench {
namespace {

// If the traces do not name every host, the nodes are filled as in the benchmark.
JobSize size_of_job(const Diagnosis& diagnosis) {
  const std::vector<std::string> names = mapped(diagnosis.ranks, &RankUsage::host);
  const std::set<std::string> hosts(names.begin(), names.end());
  const bool are_known = diagnosis.missing_ranks.empty() && !hosts.contains("");
  return {std::max(diagnosis.job_ranks, 1),
          are_known ? std::optional(static_cast<int>(hosts.size())) : std::nullopt};
}

// An uneven all-to-all has none, since its busiest pair sets its time.
std::optional<Operation> operation_of(const CallKind& kind, bool uses_gloo) {
  const TracedCall& call = kind.example;
  if (!kind.bytes || call.is_barrier || kind.ranks < 2 || kind.group.empty() ||
      call.collective == CollectiveId::alltoallv) {
    return std::nullopt;
  }
  Operation operation{call.collective, call.dtype.value(), call.reduction, 0, call.count};
  if (call.has_peer()) {
    operation.root = kind.group.front();
  } else {
    operation.group = std::make_shared<const std::vector<int>>(kind.group);
  }
  // gloo runs a reduce-scatter as an all-reduce of the whole tensor.
  if (uses_gloo && call.collective == CollectiveId::reducescatter) {
    operation.size = operation.whole_count(kind.ranks);
    operation.collective = CollectiveId::allreduce;
  }
  return operation;
}

Estimate estimate_of(const Operation& operation, int rank, Predictor& predictor) {
  const CountedLaunch launch{.operations = {&operation, 1}, .rank = rank};
  return predictor.estimate_step({&launch, 1}).front();
}

// gloo's all-reduce is a ring, which moves twice what an all-gather does and keeps the links full.
// MPI's may reach only half of their rate, and as a yardstick it would hide a link that slow.
std::optional<Estimate> ring_estimate(Operation all_reduce, const CallKind& kind,
                                      Predictor& predictor) try {
  all_reduce.collective = CollectiveId::allgather;
  all_reduce.size = all_reduce.size.largest() / static_cast<std::uint64_t>(kind.ranks);
  Estimate twice;
  twice.add(estimate_of(all_reduce, kind.example_rank, predictor), 2);
  return twice;
} catch (const MissingSweep&) {
  return std::nullopt;
}

}  // namespace

void add_expectations(const RunSet& benchmark, Diagnosis& diagnosis) {
  constexpr std::size_t kMostNamed = 3;
  append(diagnosis.warnings, benchmark.warnings_with_paths());
  const std::string& backend = benchmark.runs().front().info.backend;
  const bool is_of_nccl = backend == "nccl";
  if (diagnosis.uses_gloo == is_of_nccl) {
    diagnosis.warnings.push_back(
        fmt::format("the job ran on {} and the benchmark on {}, which may explain any difference",
                    diagnosis.uses_gloo ? "gloo" : "NCCL", is_of_nccl ? "NCCL" : "MPI"));
  }
  Predictor predictor(benchmark, size_of_job(diagnosis));
  std::vector<std::string> missing;
  std::vector<std::string> commands;
  for (CallKind& kind : diagnosis.kinds) {
    const auto operation = operation_of(kind, diagnosis.uses_gloo);
    if (!operation) {
      continue;
    }
    if (diagnosis.uses_gloo && !is_of_nccl &&
        !predictor.crosses_nodes({&*operation, 1}, kind.example_rank)) {
      add_once(diagnosis.warnings,
               "calls within a host are not held against the benchmark, since gloo uses TCP there "
               "and MPI uses shared memory");
      continue;
    }
    try {
      const bool is_ring =
          diagnosis.uses_gloo && !is_of_nccl && operation->collective == CollectiveId::allreduce;
      const auto ring = is_ring ? ring_estimate(*operation, kind, predictor) : std::nullopt;
      const Estimate estimate =
          ring ? *ring : estimate_of(*operation, kind.example_rank, predictor);
      if (is_ring && !ring && kind.ranks > 2) {
        add_once(diagnosis.notes,
                 "MPI's all-reduce can be slower than gloo's, and hide a slow link; a sweep of "
                 "bench_allgather is the stricter yardstick");
      }
      kind.expected_us = estimate.time_us;
      kind.expected_most_us = estimate.high_us;
    } catch (const MissingSweep& sweep) {
      missing.push_back(kind.text());
      add_once(commands, sweep.command);
    }
  }
  append(diagnosis.notes, predictor.notes());
  if (!missing.empty()) {
    diagnosis.warnings.push_back(fmt::format("--against has no sweep for {}; run {}",
                                             first_few(missing, kMostNamed),
                                             first_few(commands, kMostNamed, "; ")));
  }
}

}  // namespace collbench
