#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "collbench/measure/case.hpp"
#include "collbench/measure/validator.hpp"
#include "collbench/measure/workspace.hpp"
#include "collbench/plan/backend.hpp"
#include "collbench/timeline/timeline.hpp"
#include "collbench/world/group.hpp"

namespace collbench {

// A case, and what its turns have measured so far.
struct Entrant {
  const Case* spec = nullptr;
  std::optional<Failure> failure;
  Measurement measurement;
  std::vector<double> own_us;
  std::vector<double> launch_us;
  std::vector<double> computing_us;
  std::vector<std::vector<double>> marks_us;  // Of a step, for each repeat.
  double own_first_us = 0;
};

// The measurement loop, for every back end, collective and strategy.
//
// All calls are collective. Wrong data and a lack of memory give a failed result. Any exception
// means that this rank is out of step: the caller must end the job while the runner is still
// alive, because freeing memory that is in use by a stuck collective blocks.
class Runner {
 public:
  // Told of each turn as it starts, and with null as it ends.
  using Observer = std::function<void(const Case*)>;

  Runner(Backend& backend, const Group& group, const Timeline& timeline, Observer observer = {})
      : backend_(backend),
        group_(group),
        world_(group.world()),
        timeline_(timeline),
        observer_(std::move(observer)),
        workspace_(backend, group) {}

  // A case on its own, in one turn and in new memory.
  CaseResult run(const Case& spec, const Schedule& schedule);

  // Adds to the entrant's samples, unless it has failed or is to be skipped. Its last turn also
  // makes the checks that follow the timed repeats. Turns share their memory until it is released.
  void take_turn(Entrant& entrant, const Schedule& schedule, bool is_last);
  void release_memory() { workspace_.release(); }
  CaseResult result_of(Entrant entrant) const;

 private:
  void prepare(const Case& spec);
  void measure(Entrant& entrant, bool is_last);
  void timed_repeats(Entrant& entrant);
  double copy_share(std::uint64_t batches);
  PerRank per_rank(const Entrant& entrant);
  Timing timed_span(std::uint64_t batches);
  Timing fresh_batch(Validator& validator, std::string_view launch);
  void line_up();

  Backend& backend_;
  const Group& group_;
  const World& world_;
  Progress& progress_ = world_.progress();
  const Timeline& timeline_;
  Observer observer_;
  // Counts across cases: their memory may still hold an earlier result.
  std::uint64_t seed_ = 0;
  Schedule schedule_;
  Workload workload_;
  const TrainingStep* step_ = nullptr;  // Only if it communicates.
  bool repeatable_ = false;
  Plan plan_;
  Workspace workspace_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace collbench
