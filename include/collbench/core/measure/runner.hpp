#pragma once

#include <cstdint>
#include <functional>
#include <set>

#include "collbench/core/measure/candidate.hpp"
#include "collbench/core/measure/case.hpp"
#include "collbench/core/measure/loaded_case.hpp"

namespace collbench {

// Gives cases their turns in the measurement loop.
//
// All calls are collective. Wrong data and a lack of memory give a failed result. Any exception
// means that this rank is out of step: the caller must end the job while the runner is still
// alive, because freeing memory that is in use by a stuck collective blocks.
class Runner {
 public:
  // Called with the case's record when a turn starts, and with null when it ends.
  using Observer = std::function<void(const CaseRecord*)>;

  Runner(Backend& backend, const Group& group, const Timeline& timeline, Observer observer = {})
      : observer_(std::move(observer)), loaded_(backend, group, timeline) {}

  // Measures a case on its own, in one turn and in new memory.
  CaseRecord run(const Case& spec, const Schedule& schedule);

  // Adds to the candidate's samples, unless it has failed or is to be skipped. Its last turn also
  // makes the checks that follow the timed repeats. Turns share their memory until it is released.
  void take_turn(Candidate& candidate, const Schedule& schedule, bool is_last);
  // Launches the case again and again, on new data that is checked each time, until `go_on` returns
  // false. It keeps no times, so that it can run for days. Returns why the case failed, if it did.
  std::optional<Failure> soak(const Case& spec, const std::function<bool(const Timing&)>& go_on);
  void release_memory() { loaded_.workspace().release(); }
  void keep_memory(std::set<std::uint64_t> sizes) { loaded_.workspace().keep(std::move(sizes)); }
  const Group& group() const { return loaded_.group(); }

 private:
  Observer observer_;
  LoadedCase loaded_;
};

}  // namespace collbench
