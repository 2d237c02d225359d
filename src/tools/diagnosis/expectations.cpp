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

}  // namespace

void add_expectations(const RunSet& benchmark, Diagnosis& diagnosis) {
  constexpr std::size_t kMostNamed = 3;
  append(diagnosis.warnings, benchmark.warnings_with_paths());
  const std::string& backend = benchmark.runs().front().info.backend;
  if (diagnosis.is_timed && diagnosis.uses_gloo == (backend == "nccl")) {
    throw InputError("--against: the job ran on {}, and {} is of {}; give a benchmark of {}",
                     diagnosis.uses_gloo ? "gloo" : "NCCL", quote(benchmark.runs().front().path),
                     backend, diagnosis.uses_gloo ? "the MPI back end" : "NCCL");
  }
  Predictor predictor(benchmark, size_of_job(diagnosis));
  std::vector<std::string> missing;
  std::vector<std::string> commands;
  for (CallKind& kind : diagnosis.kinds) {
    const auto operation = operation_of(kind, diagnosis.uses_gloo);
    if (!operation) {
      continue;
    }
    const CountedLaunch launch{.operations = {&*operation, 1}, .rank = kind.example_rank};
    if (diagnosis.uses_gloo && !predictor.crosses_nodes(launch.operations, launch.rank)) {
      add_once(diagnosis.warnings,
               "calls within a host are not held against the benchmark, since gloo uses TCP there "
               "and MPI uses shared memory");
      continue;
    }
    try {
      const Estimate estimate = predictor.estimate_step({&launch, 1}).front();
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
