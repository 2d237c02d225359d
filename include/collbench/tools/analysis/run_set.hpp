#pragma once

#include <numeric>

#include "collbench/results/record.hpp"
#include "collbench/tools/analysis/input_files.hpp"

namespace collbench {

// One case in every launch that has it.
struct CaseLaunches {
  std::vector<const CaseRecord*> measured;  // The fastest first.
  std::vector<const CaseRecord*> failed;
  std::vector<const CaseRecord*> skipped;

  const CaseRecord& any() const {
    return *(!measured.empty() ? measured : !failed.empty() ? failed : skipped).front();
  }
  std::size_t launches() const { return measured.size() + failed.size() + skipped.size(); }

  // These need at least one measured launch.
  const CaseRecord& typical() const { return *measured[(measured.size() - 1) / 2]; }
  double time_us() const {
    return std::midpoint(typical().time_us, measured[measured.size() / 2]->time_us);
  }
  // The typical launch's own interval, if it has one that is above zero.
  std::optional<Interval> typical_interval() const;
  // From the fastest launch to the slowest, or the interval of the only one.
  std::optional<Interval> spread() const;
  std::optional<double> bus_bandwidth() const;
};

// A result file or a log, or a folder with one for each launch.
class RunSet {
 public:
  // Throws InputError.
  explicit RunSet(const std::string& path);
  // The launches of several files and folders, as one set without a path.
  explicit RunSet(const std::vector<std::string>& paths);
  // The repetitions in each run must be merged.
  RunSet(std::string path, std::vector<Run> runs);
  // Its cases point into its runs.
  RunSet(const RunSet&) = delete;
  RunSet(RunSet&&) = default;

  const std::string& path() const { return path_; }
  const std::vector<Run>& runs() const { return runs_; }
  const std::vector<CaseLaunches>& cases() const { return cases_; }
  std::vector<std::string> files() const;
  bool is_predicted() const { return std::ranges::any_of(runs_, &Run::is_predicted); }
  bool all_ran_to_end() const { return std::ranges::all_of(runs_, &Run::ran_to_end); }

  // Files that were passed over; launches that are copies, were tuned differently or ended early;
  // what was left out of logs; and one of each other kind of the runs' own warnings.
  std::vector<RunWarning> warnings() const;
  std::vector<std::string> warnings_with_paths() const;

 private:
  void add(std::vector<Run> runs);

  std::string path_;
  std::vector<Run> runs_;
  std::vector<CaseLaunches> cases_;
  std::vector<RunWarning> copies_;
  std::vector<RunWarning> passed_over_;
};

// Reads result files, logs and folders, and merges each run's repetitions. A log that died before
// its first row gives a run with no case. Throws InputError.
std::vector<Run> read_results_at(const std::vector<std::string>& paths,
                                 std::vector<RunWarning>* passed_over = nullptr);

// Leaves one record for each case, with the median time, all the samples, an interval that spans
// the repetitions, and the rest from the middle one. One failure makes the case a failed one.
Run merge_repetitions(Run run);

bool is_same_launch(const Run& one, const Run& other);

// The back end, library version or tuning variable in which they differ, with both values.
std::optional<std::string> tuning_difference(const Run& one, const Run& other);

}  // namespace collbench
