#include "collbench/core/measure/step_check.hpp"

#include <fmt/format.h>

#include "collbench/core/measure/validator.hpp"

namespace collbench {

void check_each_batch(const TrainingStep& step, const Plan& plan, Executable& executable,
                      const Group& group, std::uint64_t& seed, std::string_view launch) {
  const Workload nothing;
  for (std::size_t number = 0; number < step.batches.size(); ++number) {
    const Batch& batch = step.batches[number];
    Validator validator =
        group.is_idle() ? Validator(nothing, {}, executable, group)
                        : Validator(batch.workload, plan.parts[number].tensors, executable, group);
    validator.fill(++seed);
    group.world().progress().reach(Point::wait);
    executable.run_part(number);
    group.world().progress().reach(Point::none);
    validator.check(fmt::format("{}, in the {} of {} {}", launch,
                                describe(batch.call.collective).name, batch.call.size.largest(),
                                info(batch.call.dtype).name));
  }
}

}  // namespace collbench
