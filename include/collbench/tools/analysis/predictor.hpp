#pragma once

#include "collbench/tools/analysis/copy_rate.hpp"
#include "collbench/tools/analysis/job_nodes.hpp"
#include "collbench/tools/analysis/sweep_match.hpp"

namespace collbench {

// Whether a collective that has no sweep may take the bandwidth of another.
enum class Borrowing : std::uint8_t { refused, allowed };

// One collective, with an operation for each tensor, or sends and receives posted together.
struct CountedLaunch {
  std::span<const Operation> operations;
  Copies copies = Copies::none;
  int rank = 0;      // The caller.
  double times = 1;  // In a step.
};

// Picks the sweeps that suit a call best, and reads its time from them.
class Predictor {
 public:
  // The runs must outlive it. Throws InputError if they are not measurements of one cluster.
  Predictor(const RunSet& runs, JobSize job, Borrowing borrowing = Borrowing::refused);

  int ranks_on_a_node() const { return job_.ranks_on_a_node(); }
  std::optional<int> nodes() const { return job_.nodes(); }

  // These throw MissingSweep. The first is for a call of a layout.
  Estimate estimate(const Operation& call, Placement placement);
  // The time of each launch, once. Calls of a kind that has no sweep and under 1% of the step's
  // bytes get a note and a stand-in, or inside a node else no time.
  std::vector<Estimate> estimate_step(std::span<const CountedLaunch> launches);
  // The part of a launch's time that goes into its copies.
  Estimate estimate_copies(std::span<const Operation> launch, Copies copies);
  bool crosses_nodes(std::span<const Operation> launch, int rank) {
    return call_of(launch, rank).kind.shape.nodes > 1;
  }

  // These describe the estimates that have been made since `forget_notes`.
  std::vector<std::string> notes() const;
  // The runs that would replace a derived or extrapolated time, as in MissingSweep::command.
  const std::vector<std::string>& missing_sweeps() const { return use_.missing_sweeps; }
  Pacing pacing() const { return pacing_; }
  void forget_notes() { use_ = {}; }

 private:
  struct SizedCall {
    WantedSweep kind;
    double bytes;
  };

  // What the estimates rest on.
  struct Use {
    std::set<std::pair<WantedSweep, const SweepSeries*>> matches;
    bool has_copies = false;
    std::vector<std::string> sources;
    std::vector<std::string> notes;
    std::vector<std::string> derived;  // The kinds of call.
    std::vector<std::string> missing_sweeps;
  };

  SizedCall call_of(std::span<const Operation> launch, int rank);
  const std::vector<SweepMatch>& matches_for(const WantedSweep& kind);
  // Null if no sweep says enough of it.
  const SweepMatch* best_match(const SizedCall& call);
  MissingSweep refusal_of(const SizedCall& call);
  Estimate estimate_call(const SizedCall& call);
  Estimate estimate_rare_call(const SizedCall& rare);
  void record_use(const SweepMatch& match, const WantedSweep& kind);

  // Copies of a predictor share them, since the matches point into them.
  std::shared_ptr<const std::vector<SweepSeries>> sweeps_;
  JobNodes job_;
  bool is_placed_;  // Whether the user chose the nodes.
  Borrowing borrowing_;
  bool on_gpus_ = false;
  CopyRate copy_rate_;
  std::optional<std::string> tuning_note_;
  std::map<WantedSweep, std::vector<SweepMatch>> matches_;
  Use use_;
  Pacing pacing_;
};

}  // namespace collbench
