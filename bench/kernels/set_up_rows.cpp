// All that comes before a case's first launch, for 100,000 tensors beside 10,000.

#include <fmt/format.h>

#include "collbench/app/cases/cases.hpp"
#include "collbench/core/measure/validator.hpp"
#include "collbench/core/measure/workspace.hpp"
#include "row.hpp"

namespace collbench::kernels {
namespace {

class SetUp final : public Sides {
 public:
  SetUp(const Testbed& testbed, std::string_view strategy)
      : testbed_(testbed), strategy_(strategy) {}

  double ours_us() override { return time_for(100'000); }
  double reference_us() override { return time_for(10'000); }

 private:
  double time_for(int tensors) const {
    const Group& group = testbed_.group;
    const std::string arguments = fmt::format("--sizes={}@320 --strategy={}", tensors, strategy_);
    group.barrier();
    const Stopwatch clock;
    CaseList list{{case_for(CollectiveId::allgather, arguments, group.size())}};
    check_support(list, testbed_.host, group.world().progress());
    const Case& spec = list.cases.front();
    const Workload workload = workload_of(spec);
    const Plan plan =
        make_plan(workload, strategy_of(spec), group.member(), testbed_.host.buffer_rules());
    Workspace workspace(testbed_.host, group);
    const auto executable = workspace.prepare(plan);
    executable->construct();
    Validator(workload, plan.tensors, *executable, group).fill(1);
    return group.max(clock.elapsed_us());
  }

  const Testbed& testbed_;
  std::string_view strategy_;
};

}  // namespace

std::vector<Row> set_up_rows(const Testbed& testbed) {
  std::vector<Row> rows;
  for (const Strategy& strategy : {kGrouped, kEach, kFlat}) {
    rows.push_back(
        row_of<SetUp>(fmt::format("set_up/{}", strategy.name), std::cref(testbed), strategy.name));
  }
  return rows;
}

}  // namespace collbench::kernels
