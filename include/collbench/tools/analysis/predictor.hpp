#pragma once

#include "collbench/tools/analysis/run_set.hpp"
#include "collbench/tools/analysis/scaling.hpp"

namespace collbench {

// Picks the sweeps that suit a call best, and reads its time from them.
class Predictor {
 public:
  // The runs must outlive it. Throws InputError if they are not measurements of one cluster.
  Predictor(const RunSet& runs, JobSize job);

  // Throws InputError if no sweep can predict it.
  Estimate estimate(const Operation& call, Placement placement);

  // These describe the sweeps that have been used so far.
  const std::vector<std::string>& notes() const { return notes_; }
  Pacing pacing() const { return pacing_; }
  std::optional<int> nodes() const { return nodes_; }

 private:
  struct Sweeps {
    std::string name;
    const CaseId* settings;
    Scaling scaling;
    bool is_used = false;
  };

  // The most suitable first, and at least one.
  std::vector<Sweeps> sweeps_for(const Operation& call, Placement placement) const;
  void record_use(Sweeps& sweeps, DType dtype);

  const RunSet& runs_;
  JobSize job_;
  std::map<std::tuple<CollectiveId, DType, Placement>, std::vector<Sweeps>> suitable_;
  std::vector<std::string> notes_;
  Pacing pacing_;
  std::optional<int> nodes_;
};

}  // namespace collbench
