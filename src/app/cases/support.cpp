// Which of the cases can run here.

#include <fmt/format.h>

#include <algorithm>

#include "collbench/app/cases/cases.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// Returns the plan that the back end was asked about, unless the case is to be skipped.
std::optional<Plan> check_case(Case& spec, const Backend& backend,
                               std::vector<std::string>& notes) {
  const Workload workload = workload_of(spec);
  spec.skip_reason = why_impossible(spec, workload);
  if (spec.skip_reason) {
    return std::nullopt;
  }
  Plan plan = plan_to_screen(spec, workload, backend.buffer_rules());
  std::set<std::string_view> calls;
  for (const Action& action : plan.actions) {
    for (const Call& call : action.calls()) {
      calls.insert(backend.call_name(call.operation));
    }
  }
  spec.calls = {calls.begin(), calls.end()};
  spec.skip_reason = backend.why_unsupported(plan);
  append_new(notes, backend.caveats(plan));
  return spec.skip_reason ? std::nullopt : std::optional(std::move(plan));
}

}  // namespace

void check_support(CaseList& list, const Backend& backend, Progress& progress) {
  std::set<std::size_t> requests_that_run;
  std::size_t skipped = 0;
  bool registers = false;
  for (Case& each : list.cases) {
    progress.beat();
    const std::optional<Plan> plan = check_case(each, backend, list.notes);
    if (!plan) {
      ++skipped;
      continue;
    }
    list.sizes_to_keep.insert(plan->buffers.front().bytes);
    registers = registers || backend.registers_memory(*plan);
    if (!each.is_reference) {
      requests_that_run.insert(each.request);
    }
  }
  for (const Case& each : list.cases) {
    if (!each.is_reference && !requests_that_run.contains(each.request)) {
      throw InputError(each.skip_reason.value());
    }
  }
  if (skipped > 0) {
    list.notes.push_back(
        fmt::format("skipping {} of {} that cannot run here; the table and the JSON say why",
                    skipped, count_of(list.cases.size(), "case")));
  }
  if (!registers) {
    list.sizes_to_keep.clear();
  }
}

}  // namespace collbench
