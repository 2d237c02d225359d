#include "collbench/core/measure/step_check.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>
#include "collbench/core/measure/validator.hpp"

namespace collbench {

void check_each_batch(const TrainingStep& step, const Plan& plan, Executable& executable,
                      const Group& group, std::uint64_t& seed, std::string_view launch) {
  if (step.batches.empty()) {
    return;
  }
  Progress& progress = group.world().progress();
  // Ranks that differ may each know of a different number of batches.
  const std::uint64_t first_seed =
      std::exchange(seed, seed + (step.ranks_differ() ? 1 : step.batches.size())) + 1;
  std::set<std::size_t> checked;
  WrongData wrong;
  std::string culprit;
  progress.reach(Point::wait);
  for (const Transfer& transfer :
       group.is_idle() ? std::span<const Transfer>() : step.transfers_of(group.rank())) {
    // Where ranks differ, a batch that one rank repeats may be matched by a new one on its peer. So
    // they run every transfer, and with one seed.
    if (!step.ranks_differ() && !checked.insert(transfer.batch).second) {
      continue;
    }
    const Batch& batch = step.batches[transfer.batch];
    Validator validator(batch.workload, plan.parts[transfer.batch].tensors, executable, group);
    validator.fill(first_seed + (step.ranks_differ() ? 0 : transfer.batch));
    executable.run_part(transfer.batch);
    const WrongData found = validator.check();
    wrong.elements += found.elements;
    if (found.first && !wrong.first) {
      wrong.first = found.first;
      culprit = fmt::format("the {} of {} {}", describe(batch.call.collective).name,
                            batch.call.size.largest(), info(batch.call.dtype).name);
    }
    progress.beat();
  }
  progress.reach(Point::none);
  require_right_data(wrong, fmt::format("{}, in {}", launch, culprit), group.world());
}

}  // namespace collbench
