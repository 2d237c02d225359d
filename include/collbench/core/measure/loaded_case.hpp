#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/core/measure/validator.hpp"
#include "collbench/core/measure/workspace.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

// The one case that is on the back end, and the ways to launch it. All calls are collective.
// The constructor does not load it, because an exception must not unwind the executable.
class LoadedCase {
 public:
  LoadedCase(Backend& backend, const Group& group, const Timeline& timeline)
      : backend_(backend), group_(group), timeline_(timeline), workspace_(backend, group) {}

  // Throws CaseFailure if it does not fit. Cases share their memory until it is released.
  void load(const Case& spec, bool wants_checks);
  void unload();
  Workspace& workspace() { return workspace_; }

  // Resets the executable, and lines up the ranks and their devices.
  void line_up();
  // Synchronizes the ranks and launches. Returns the time per batch.
  Timing time_batches(std::uint64_t batches, Blocking blocking = Blocking::none);
  std::vector<double> mark_times() const;

  // Runs an ordinary batch on new inputs. Throws CaseFailure if the library refuses it. Both this
  // and the next check throw it for wrong data.
  Timing launch_on_new_data(std::string_view launch);
  // Does nothing if a batch overwrites its own inputs.
  void check_last_repeat();

  bool is_checked() const { return is_checked_; }
  const Plan& plan() const { return plan_; }
  Executable& executable() { return *executable_; }
  Backend& backend() { return backend_; }
  const Group& group() const { return group_; }
  const Timeline& timeline() const { return timeline_; }

 private:
  void make_own_plan(const Case& spec);
  Timing launch_and_wait(std::uint64_t batches);
  Timing launch_one_by_one(std::uint64_t batches, Blocking blocking);

  Backend& backend_;
  const Group& group_;
  Progress& progress_ = group_.world().progress();
  const Timeline& timeline_;
  // Never reset between cases, because their shared memory may still hold an earlier result.
  std::uint64_t seed_ = 0;
  Workload workload_;
  const TrainingStep* step_ = nullptr;
  bool is_checked_ = false;
  bool is_repeatable_ = false;
  bool has_rules_ = false;
  Plan plan_;
  Workspace workspace_;
  std::unique_ptr<Executable> executable_;
  std::optional<Validator> validator_;
};

}  // namespace collbench
