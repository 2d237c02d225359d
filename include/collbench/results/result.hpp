// The record of one case, and what is known of a run before it starts. See also record.hpp.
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
#include "collbench/core/workload/library_choice.hpp"
#include "collbench/core/workload/partition.hpp"
#include "collbench/results/metrics.hpp"
#include "collbench/results/statistics.hpp"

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
  std::string verdict;
};

// Totals over some of a step's calls. The labels that those calls do not all share are empty.
struct StepShare {
  std::string phase;
  std::string group;  // The kind of group, such as "tp".
  std::string collective;
  std::string dtype;
  std::uint64_t size = 0;  // The count of one call, if there is a collective.
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  double bus_bytes = 0;
  double time_us = 0;  // With the copies.
  double copy_us = 0;
  int hosts = 0;  // The most that one of its groups spans, where there are kinds of group.

  std::optional<double> bus_bandwidth() const {
    return bus_bytes > 0 ? bandwidth_of(bus_bytes, time_us) : std::nullopt;
  }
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
  int rank = 0;             // The one that the reason names.
  bool is_refusal = false;  // The library cannot run the case, which is therefore only skipped.
};

// Among the repetitions of a case, a later status outweighs an earlier one.
enum class CaseStatus : std::uint8_t { skipped, ok, failed };
inline constexpr auto kStatusNames = std::to_array<std::string_view>({"skipped", "ok", "failed"});

// One repetition of one case. Only one that is `ok` has times and metrics.
struct CaseRecord {
  CaseId id;
  std::string name = name_of(id);
  std::size_t number = 0;  // The case's place in the run's list.
  std::size_t repetition = 0;
  CaseStatus status = CaseStatus::ok;
  bool checked = false;       // Its data was validated, whatever the outcome.
  bool is_reference = false;  // It is shown beside a search's candidates, but never chosen.
  bool within_noise_of_best = false;
  std::optional<int> nodes;         // Where the run's list of ranks does not tell.
  Failure failure;                  // Its reason is also that of a skipped case.
  std::optional<double> logged_us;  // The time that a log printed for a failed case.

  std::size_t iterations = 1;
  double time_us = 0;
  double launch_us = 0;
  double computing_us = 0;  // Without the time that the compute waits for communication.
  Metrics metrics;
  std::vector<Warning> warnings;
  std::optional<std::string> why_ordinary_kernels;  // Why --register 2 had no effect.
  std::vector<LibraryUse> library_uses;             // On the lowest rank that has any.
  std::vector<double> samples_us;                   // For each repeat, over all ranks.
  std::vector<double> round_median_us;              // One, unless it was compared with other cases.
  std::vector<std::optional<double>> rank_median_us;  // None for an idle rank.
  std::vector<double> group_median_us;                // Empty without --groups.
  std::vector<double> comm_samples_us;  // These two are the halves of --overlap, each run alone.
  std::vector<double> compute_samples_us;
  std::shared_ptr<const PerRank> per_rank;
  std::vector<StepShare> phases;       // In the step's order.
  std::vector<StepShare> group_kinds;  // These two have the longest first.
  std::vector<StepShare> breakdown;

  bool is_ok() const { return status == CaseStatus::ok; }
  bool failed() const { return status == CaseStatus::failed; }
  double bytes() const { return metrics["bytes"].value_or(0); }

  // With --overlap, `time_us` includes the compute and this does not.
  double communication_us() const { return metrics["comm_us"].value_or(time_us); }

  std::optional<Interval> interval() const;

  // Drops any times, which would be those of a collective that did not work.
  void fail(Failure cause);
};

// Derives a measured case's time, metrics and warnings from its samples.
void summarize_samples(CaseRecord& record);

// Adds the times of the two halves to the overlapped case, which fails if either half did.
CaseRecord with_separate_runs(CaseRecord both, const CaseRecord& communication,
                              const CaseRecord& compute);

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
  const std::vector<std::string> hosts = mapped(ranks, &RankInfo::host);
  return {hosts.begin(), hosts.end()};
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
    append(all, mapped(filtered(timing_warnings, &Warning::spoils_times), &Warning::message));
    return all;
  }
};

}  // namespace collbench
