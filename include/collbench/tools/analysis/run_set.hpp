#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include "collbench/tools/analysis/saved_run.hpp"

namespace collbench {

// One case in every launch that has it.
struct CaseRuns {
  std::vector<const SavedCase*> measured;  // The fastest first.
  std::vector<const SavedCase*> failed;
  std::vector<const SavedCase*> skipped;

  const SavedCase& any() const {
    return *(!measured.empty() ? measured : !failed.empty() ? failed : skipped).front();
  }
  std::size_t launches() const { return measured.size() + failed.size() + skipped.size(); }

  // These need a measurement.
  const SavedCase& typical() const { return *measured[(measured.size() - 1) / 2]; }
  std::vector<double> times_us() const;
  double time_us() const {
    return std::midpoint(typical().time_us, measured[measured.size() / 2]->time_us);
  }
  // From the fastest launch to the slowest, or the interval of the only one.
  std::optional<Interval> spread() const;
  std::optional<double> bus_bandwidth() const;
};

struct RunWarning {
  std::string path;
  std::string message;
};

// A result file, or a folder with one for each launch.
class RunSet {
 public:
  // Throws InputError.
  explicit RunSet(const std::string& path);
  RunSet(std::string path, std::vector<SavedRun> runs);
  // Its cases point into its runs.
  RunSet(const RunSet&) = delete;
  RunSet(RunSet&&) = default;

  const std::string& path() const { return path_; }
  const std::vector<SavedRun>& runs() const { return runs_; }
  const std::vector<CaseRuns>& cases() const { return cases_; }
  std::vector<std::string> files() const;
  bool is_predicted() const { return std::ranges::any_of(runs_, &SavedRun::is_predicted); }

  // Launches that were copies, unlike or ended early, and the runs' own warnings: one of each kind.
  std::vector<RunWarning> warnings() const;
  std::vector<std::string> warnings_with_paths() const;

 private:
  std::string path_;
  std::vector<SavedRun> runs_;
  std::vector<CaseRuns> cases_;
  std::vector<RunWarning> copies_;
};

// Of files and folders. Throws InputError.
std::vector<SavedRun> read_results_at(const std::vector<std::string>& paths);

bool is_same_launch(const SavedRun& one, const SavedRun& other);

}  // namespace collbench
