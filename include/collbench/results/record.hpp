// The record of a run, whether it was measured, imported, predicted or read from a file. Every
// table and file is made from it. docs/result-format.md describes the fields.
#pragma once

#include <deque>
#include <map>

#include "collbench/results/link_map.hpp"
#include "collbench/results/metrics.hpp"
#include "collbench/results/result.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

inline constexpr std::string_view kPredictedBackend = "predicted";

// Among the repetitions of a case, a later status outweighs an earlier one.
enum class CaseStatus : std::uint8_t { skipped, ok, failed };
inline constexpr auto kStatusNames = std::to_array<std::string_view>({"skipped", "ok", "failed"});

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

  std::optional<double> bus_bandwidth() const {
    return bus_bytes > 0 ? bandwidth_of(bus_bytes, time_us) : std::nullopt;
  }
};

// Fields that few cases need. They are allocated separately because a run can hold 100,000 cases.
struct CaseDetails {
  Failure failure;
  std::optional<double> logged_us;  // The time that a log printed for a failed case.
  std::optional<std::string> why_ordinary_kernels;
  std::vector<double> group_median_us;
  std::vector<double> round_median_us;  // Only in a ranking.
  bool within_noise_of_best = false;
  std::optional<PerRank> per_rank;
  std::string straggler_verdict;
  std::optional<Overlap> overlap;
  std::vector<StepShare> phases;       // In the step's order.
  std::vector<StepShare> group_kinds;  // These two have the longest first.
  std::vector<StepShare> breakdown;
};

// One repetition of one case. Only one that is `ok` has times and metrics.
struct CaseRecord {
  CaseId id;
  std::string name = name_of(id);
  std::size_t number = 0;  // The same for all repetitions of a case.
  std::size_t repetition = 0;
  CaseStatus status = CaseStatus::ok;
  bool checked = false;      // Its data was validated, whatever the outcome.
  std::optional<int> nodes;  // Where the run's list of ranks does not tell.
  std::size_t iterations = 1;
  double time_us = 0;
  double launch_us = 0;
  Metrics metrics;
  std::vector<double> samples_us;
  std::vector<std::optional<double>> rank_median_us;
  std::vector<Warning> warnings;
  std::shared_ptr<const CaseDetails> rare;  // Null if it has none.

  bool is_ok() const { return status == CaseStatus::ok; }
  bool failed() const { return status == CaseStatus::failed; }
  const CaseDetails& details() const;
  const Failure& failure() const { return details().failure; }
  double bytes() const { return metrics["bytes"].value_or(0); }
  // With --overlap, `time_us` includes the compute and this does not.
  double communication_us() const { return metrics["comm_us"].value_or(time_us); }
  std::optional<Interval> interval() const;
};

// A launch that --tune measured, beside the baseline.
struct TunedLaunch {
  std::string name;
  std::string flags;
  std::optional<double> speedup;
  std::optional<Interval> interval;
  bool within_noise = false;
  std::optional<double> speedup_at_least;
  std::optional<double> bucket_cap_mb;              // PyTorch DDP's setting, in MiB.
  std::optional<std::uint64_t> reduce_bucket_size;  // DeepSpeed's, in elements.
};

struct TuningRecord {
  std::size_t repetition = 0;
  std::optional<TunedLaunch> pick;
  std::optional<TunedLaunch> bucketed;
  std::optional<TunedLaunch> floor;
  std::vector<Trial> trials;
};

struct Run {
  RunInfo info;
  std::string date;              // When it began. Empty if it was imported or predicted.
  std::deque<CaseRecord> cases;  // In the order that they finished.
  LinkMap links;
  std::vector<TuningRecord> tunings;
  // For the table: each ranking's text, by the number of cases that are printed before it.
  std::map<std::size_t, std::string> rankings;
  bool ran_to_end = false;
  std::string ended_by;  // Why it stopped before its last case, if it could say.
  std::string path;      // The file that it was read from.

  // How many cases TextTable::drop_printed has dropped, and the sum of their busbw.
  std::size_t dropped_cases = 0;
  double dropped_bus_bandwidth = 0;

  bool is_complete() const {
    return ran_to_end && std::ranges::none_of(cases, &CaseRecord::failed);
  }
  bool is_measured() const { return !date.empty(); }
  bool is_predicted() const { return info.backend == kPredictedBackend; }
  std::string_view context(std::string_view key) const { return value_of(info.context, key); }
};

CaseRecord record_of(CaseResult result, const RunInfo& info);

}  // namespace collbench
