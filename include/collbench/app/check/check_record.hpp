#pragma once

#include <functional>
#include <mutex>

#include "collbench/app/report.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// The record of a check while it runs. Rank 0 judges and saves it after each change, so that the
// findings so far outlive a hang or a kill. Only the main thread may call it.
class CheckRecord {
 public:
  // The report is null on all ranks but 0. The watchdog calls this object until the job winds down.
  CheckRecord(const World& world, Report* report, ClusterCheck start);

  // It lacks the findings that judge() derives.
  const ClusterCheck& now() const { return check_; }
  void change(const std::function<void(ClusterCheck&)>& edit);
  void complete();

  // The groups of ranks that are running side by side, and the place among them of a rank's own.
  void set_running(std::vector<std::vector<int>> groups);
  std::optional<std::size_t> group_of(int rank) const;

 private:
  void end_early(const Ending& ending);

  const World& world_;
  Report* report_;
  std::mutex mutex_;  // Against the watchdog's thread, which changes only `ending_`.
  ClusterCheck check_;
  std::vector<std::vector<int>> running_;
  std::optional<CheckFinding> ending_;
};

// The verdict of a check that has yet to end, or that ended for this reason.
CheckFinding unfinished(std::string_view why = "it is still running, or was killed");

}  // namespace collbench
