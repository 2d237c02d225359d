// The record of a run, whether it was measured, imported, predicted or read from a file. Every
// table and file is made from it. docs/result-format.md describes the fields.
#pragma once

#include <deque>
#include <map>

#include "collbench/results/check.hpp"
#include "collbench/results/library_tuning.hpp"
#include "collbench/results/link_map.hpp"
#include "collbench/results/result.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

inline constexpr std::string_view kPredictedBackend = "predicted";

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
  std::optional<LibraryTuning> library_tuning;
  std::string library_advice;  // Of a run that was read from a file: the above in a few sentences.
  std::optional<ClusterCheck> check;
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

}  // namespace collbench
