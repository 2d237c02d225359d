// What measuring a case yields, and what is known of a run before it starts. See also record.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "collbench/core/case/case_id.hpp"
#include "collbench/core/workload/partition.hpp"
#include "collbench/core/workload/training_step.hpp"

namespace collbench {

struct RankTimes {
  int rank = 0;
  double median_us = 0;  // Statistics of the rank's own times in the timed repeats.
  double min_us = 0;
  double max_us = 0;
  double lateness_us = 0;  // The median of how long after the first rank it reaches a batch.
  double late_share = 0;   // The share of batches that it reaches clearly after the middle rank.
};

struct Straggler {
  int rank = 0;
  bool arrives_late = true;  // If false, it only finishes late.
  double delay_us = 0;       // After the middle rank.
  double share = 0;          // The share of batches in which it is late.
};

struct PerRank {
  std::vector<RankTimes> ranks;  // Without the idle ones.
  std::vector<Straggler> stragglers;
  std::size_t batches = 0;
  double clock_error_us = 0;
  bool is_symmetric = true;  // All ranks have the same work.
};

// The two halves of a case with --overlap, each run alone.
struct Overlap {
  std::vector<double> comm_samples_us;
  std::vector<double> compute_samples_us;
  double computing_us = 0;
};

// The calls of a step that have the same phase, kind of group, collective, type and size.
struct BreakdownRow {
  StepPhase phase = StepPhase::replay;
  std::string group;  // The kind of group, such as "tp". Empty in all rows, or in none.
  CollectiveId collective = CollectiveId::allreduce;
  DType dtype = DType::float16;
  std::uint64_t size = 0;  // The count of one call.
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;  // This and the rest are totals over those calls.
  double bus_bytes = 0;
  double call_us = 0;
  double copy_us = 0;
};

struct Measurement {
  std::vector<double> samples_us;                     // For each repeat, over all ranks.
  std::vector<std::optional<double>> rank_median_us;  // None for an idle rank.
  std::vector<double> group_median_us;                // Empty without --groups.
  std::vector<double> round_median_us;  // One, unless it was compared with other cases.
  double launch_us = 0;
  double first_us = 0;
  bool checked = false;
  std::uint64_t extra_bytes = 0;     // The staging area of the rank with the largest.
  std::optional<double> copy_share;  // From 0 to 1, if it packs.
  bool packs_in_cache = false;       // Its message is no larger than the GPU's L2 cache.
  std::optional<std::string> why_ordinary_kernels;  // Why --register 2 had no effect.
  std::optional<PerRank> per_rank;
  std::optional<double> link_latency_us;
  double computing_us = 0;  // Without the time that the compute waits for communication.
  std::optional<Overlap> overlap;
  std::vector<BreakdownRow> breakdown;
};

// A case's place among those that it was compared with.
struct Standing {
  std::size_t place = 1;
  std::optional<double> ratio_to_best;
  bool is_within_noise = false;  // The best case's lead over this one is unclear.
};

// In bytes, on the first rank that lacked memory.
struct Shortage {
  std::uint64_t needed = 0;
  std::uint64_t available = 0;
};

// A reason not to trust a time.
struct Warning {
  std::string kind;
  std::string message;

  // Whether it is so serious that the table repeats it as a note.
  bool spoils_times() const { return kind == "oversubscribed" || kind == "shared_gpu"; }
};

struct Failure {
  std::string reason;
  std::uint64_t wrong = 0;  // The number of wrong elements, over all ranks.
  std::optional<Shortage> shortage;
  int rank = 0;  // The one that the reason names.
};

// A failed case has no measurement: its times would be those of a collective that did not work.
struct CaseResult {
  CaseId id;
  std::size_t number = 0;  // The case's place in the run's list.
  std::size_t repetition = 0;
  std::optional<Measurement> measurement;
  Failure failure;
  bool skipped = false;  // It was never run, for the failure's reason.
  bool is_reference = false;
  std::optional<Standing> standing;

  bool failed() const { return !measurement && !skipped; }
};

// A candidate's part in a search.
struct Trial {
  CaseId id;
  std::string reason;  // Why it has no time, if it has none.
  std::size_t rounds = 0;
  std::size_t repeats = 0;
  double median_us = 0;
};

struct Search {
  // These two are empty if every candidate was measured in full.
  std::vector<Trial> trials;
  std::optional<std::size_t> favourite;  // A case's number.
  bool orders_launches = false;  // NCCL_LAUNCH_ORDER_IMPLICIT was on, which slows the baseline.
};

struct RankInfo {
  std::string host;
  std::string device;
  std::string device_id;
  int device_number = 0;
  std::string bus_id;
  int process = 0;
};

inline std::set<std::string> hosts_of(std::span<const RankInfo> ranks) {
  std::set<std::string> hosts;
  for (const RankInfo& rank : ranks) {
    hosts.insert(rank.host);
  }
  return hosts;
}

// A rank that bench_links pairs with the others.
struct LinkEnd {
  int rank = 0;
  std::string name;   // In case names: its host if no other end is there, else the rank.
  std::string label;  // For people.
};

// Where and how a run took place.
struct RunInfo {
  std::string version;
  std::string executable;
  std::string backend;
  std::string backend_reason;
  std::string timing;
  std::string libraries;  // For people; `context` has each version under its own key.
  std::vector<RankInfo> ranks;
  KeyValues context;
  std::vector<std::string> notes;        // About the machine; printed under the table.
  std::vector<std::string> warnings;     // About the request; printed to standard error.
  std::vector<Warning> timing_warnings;  // About all of the run's times.
  std::shared_ptr<const Partition> partition = std::make_shared<const Partition>();
  std::vector<LinkEnd> link_ends;
  std::size_t repetitions = 1;

  std::vector<std::string> shown_notes() const {
    std::vector<std::string> all = notes;
    for (const Warning& warning : timing_warnings) {
      if (warning.spoils_times()) {
        all.push_back(warning.message);
      }
    }
    return all;
  }
};

}  // namespace collbench
