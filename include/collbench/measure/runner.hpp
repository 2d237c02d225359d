#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "collbench/measure/case.hpp"
#include "collbench/measure/validator.hpp"
#include "collbench/plan/backend.hpp"
#include "collbench/timeline/timeline.hpp"
#include "collbench/world/group.hpp"
#include "collbench/world/watchdog.hpp"

namespace collbench {

// The measurement loop, for every back end, collective and strategy.
class Runner {
 public:
  Runner(Backend& backend, const Group& group, const Timeline& timeline, const Schedule& schedule)
      : backend_(backend),
        group_(group),
        world_(group.world()),
        timeline_(timeline),
        schedule_(schedule) {}

  // Collective. Wrong data and a lack of memory give a failed result. Any exception means that
  // this rank is out of step: the caller must abort the job while the runner is still alive,
  // because freeing memory that is in use by a stuck collective blocks.
  CaseResult run(const Case& spec);

 private:
  void prepare(const Case& spec);
  void allocate();
  Measurement measure();
  Measurement timed_repeats();
  Timing timed_span(std::uint64_t batches);
  Timing fresh_batch(Validator& validator, std::string_view launch);

  Backend& backend_;
  const Group& group_;
  const World& world_;
  const Timeline& timeline_;
  Schedule schedule_;
  // Counts across cases: an allocator may hand out memory that still holds an earlier result.
  std::uint64_t seed_ = 0;
  std::optional<Watchdog> watchdog_;
  Pacing pacing_;
  std::uint64_t checks_ = 0;
  bool repeatable_ = false;
  Workload workload_;
  Plan plan_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace collbench
