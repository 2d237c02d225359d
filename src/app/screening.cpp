#include "collbench/app/screening.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "collbench/workload/errors.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

std::optional<std::string> why_not(const CaseId& id, const Plan& plan, const Backend& backend) {
  if (is_float_average(id.dtype, id.reduction) && average_factor(id.dtype, id.ranks) == 0) {
    return fmt::format("{} cannot hold 1/{}, so every average would be zero; use a wider type",
                       info(id.dtype).name, id.ranks);
  }
  return backend.why_unsupported(plan);
}

std::vector<std::string> calls_of(const Workload& workload, const Backend& backend) {
  std::set<std::string_view> calls;
  for (const Operation& operation : workload.operations) {
    calls.insert(backend.call_name(operation));
  }
  return {calls.begin(), calls.end()};
}

}  // namespace

void screen_cases(CaseList& list, const Backend& backend) {
  std::set<std::size_t> runnable;
  std::size_t skipped = 0;
  for (Case& each : list.cases) {
    const Workload workload = workload_of(each);
    each.id.calls = calls_of(workload, backend);
    // The root's plan, on every rank: it has both an input and an output.
    const Plan plan =
        make_plan(workload, each.strategy, {each.id.root, each.id.ranks}, backend.buffer_rules());
    each.skip_reason = why_not(each.id, plan, backend);
    if (const auto caveat = backend.caveat(plan);
        caveat && std::ranges::count(list.warnings, *caveat) == 0) {
      list.warnings.push_back(*caveat);
    }
    if (each.skip_reason) {
      ++skipped;
    } else {
      runnable.insert(each.request);
    }
  }
  for (const Case& each : list.cases) {
    if (!runnable.contains(each.request)) {
      throw InputError(each.skip_reason.value());
    }
  }
  if (skipped > 0) {
    list.warnings.push_back(
        fmt::format("skipping {} of {} that cannot run here; the table and the JSON say why",
                    skipped, count_of(list.cases.size(), "case")));
  }
}

}  // namespace collbench
