#include <fmt/format.h>

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/tools/analysis/compare_output.hpp"
#include "collbench/tools/report/findings.hpp"
#include "collbench/tools/report/html.hpp"

namespace collbench {
namespace {

// Returns the cases that the shifts leave unexplained: those outside them, and those that have
// slowed down clearly more than the rest.
std::vector<ComparedCase> find_shared_changes(const ReportRun& run, Findings& findings) {
  const RunChanges& changes = *run.changes;
  std::vector<bool> is_explained(changes.cases.size());
  for (const Shift& shift : changes.shifts) {
    const bool is_slower = shift.change.verdict == Verdict::slower;
    findings.add(is_slower ? Topic::regression : Topic::change, &run, shift_text(shift) + '.');
    const double limit = shift.change.ratio() * (1 + changes.settings.threshold);
    for (const std::size_t place : shift.cases) {
      is_explained[place] = is_slower && changes.cases[place].change.interval.low <= limit;
    }
  }
  return mapped(filtered(numbers_below(changes.cases.size()),
                         [&](std::size_t place) { return !is_explained[place]; }),
                [&](std::size_t place) { return changes.cases[place]; });
}

void find_changes(const ReportRun& run, const std::string& baseline, Findings& findings) {
  const RunChanges& changes = *run.changes;
  findings.add(Topic::change, nullptr,
               fmt::format("From {} to {}, at a threshold of {:g}%: {}{}.", baseline, run.label,
                           100 * changes.settings.threshold,
                           changes.shifts.empty() ? "" : "cases moved together; one by one, ",
                           changes.tally()));
  std::vector<ComparedCase> worst_first = find_shared_changes(run, findings);
  std::ranges::stable_sort(worst_first, std::greater(),
                           [](const ComparedCase& each) { return each.change.ratio(); });
  for (const ComparedCase& each : worst_first) {
    const Change& change = each.change;
    if (change.verdict == Verdict::slower) {
      findings.add(Topic::regression, &run,
                   fmt::format("{} ({}) is slower: from {} to {}, or {} ({}).", each.record->name,
                               short_bytes(each.record->bytes()), time_text(change.old_us),
                               time_text(change.new_us), percent_change(change.ratio()),
                               change_interval(change)));
    }
  }
  for (const CaseApart& each : changes.apart) {
    if (each.is_regression()) {
      findings.add(Topic::regression, &run,
                   fmt::format("{} {}: {}.", each.name,
                               each.kind == Apart::lost ? "is lost" : "newly fails", each.reason));
    }
  }
  for (const std::string& caution : changes.cautions) {
    findings.add(Topic::warning, nullptr, fmt::format("In the comparison, {}.", caution));
  }
}

std::string step_text(const CaseLaunches& step) {
  const CaseRecord& typical = step.typical();
  std::string text = fmt::format("{} takes {}", typical.name, time_text(step.time_us()));
  if (const auto spread = step.spread()) {
    text += fmt::format(" ({} to {})", time_text(spread->low), time_text(spread->high));
  }
  if (const auto exposed = typical.metrics["exposed_us"]) {
    text += fmt::format(" with its compute, which leaves {} of {} of communication exposed",
                        time_text(*exposed), time_text(typical.metrics["comm_us"].value_or(0)));
  }
  if (!typical.group_kinds.empty()) {
    text +=
        fmt::format("; the kind of group with the most time is {}", typical.group_kinds[0].group);
  } else if (!typical.phases.empty()) {
    text += fmt::format("; its longest phase is the {}",
                        as_words(std::ranges::max(typical.phases, {}, &StepShare::time_us).phase));
  }
  return text + '.';
}

void find_results(const ReportRun& run, Findings& findings) {
  std::map<std::string, const CaseLaunches*> largest;
  for (const CaseLaunches& each : run.set->cases()) {
    if (!each.failed.empty()) {
      findings.add(Topic::failed, &run,
                   fmt::format("{}: {}.", each.any().name, each.failed.front()->failure.reason));
    } else if (each.measured.empty()) {
      findings.add(Topic::note, &run,
                   fmt::format("{} was skipped: {}.", each.any().name, each.any().failure.reason));
    } else if (const CaseId& id = each.typical().id; id.kind == CaseKind::step) {
      findings.add(Topic::result, &run,
                   (run.set->is_predicted() ? "By prediction, " : "") + step_text(each));
    } else if (id.kind == CaseKind::batch) {
      const CaseLaunches*& top = largest.try_emplace(id.collective, &each).first->second;
      const auto merit = [](const CaseLaunches& one) {
        return std::pair(one.typical().bytes(), -one.time_us());
      };
      top = merit(each) > merit(*top) ? &each : top;
    }
  }
  for (const auto& top : largest) {
    const CaseLaunches& best = *top.second;
    if (best.bus_bandwidth()) {
      findings.add(
          Topic::result, &run,
          fmt::format("{} on {} ranks {} a bus bandwidth of {} GB/s at its largest size: {} in {}.",
                      top.first, best.typical().id.ranks,
                      run.set->is_predicted() ? "is predicted to reach" : "reaches",
                      figure(best.bus_bandwidth()), short_bytes(best.typical().bytes()),
                      // With overlap, the case's own time includes the compute.
                      time_text(best.typical().metrics["comm_us"].value_or(best.time_us()))));
    }
  }
  if (run.set->cases().empty() && std::ranges::none_of(run.set->runs(), [](const Run& each) {
        return each.check.has_value();
      })) {
    findings.add(Topic::warning, &run, "The run has no case.");
  }
}

void find_warnings(const ReportRun& run, Findings& findings) {
  for (const RunWarning& warning : run.set->warnings()) {
    findings.add(Topic::warning, &run, warning.message + '.');
  }
  for (const Run& launch : run.set->runs()) {
    if (launch.is_predicted()) {
      findings.add(Topic::warning, &run, "These times are predicted, and not measured.");
    } else if (const std::string_view tool = launch.context("imported_from"); !tool.empty()) {
      findings.add(
          Topic::note, nullptr,
          fmt::format(
              "Times imported from {} are means by that tool's method, and have no interval.",
              tool));
    } else if (std::ranges::any_of(launch.cases, [](const CaseRecord& each) {
                 return each.is_ok() && !each.checked;
               })) {
      findings.add(Topic::warning, &run, "Some data was not checked.");
    }
    for (const std::string& note : launch.info.notes) {
      if (std::ranges::count(launch.info.timing_warnings, note, &Warning::message) == 0) {
        findings.add(Topic::note, &run, note + '.');
      }
    }
  }
}

}  // namespace

std::string findings_section(ReportRuns runs) {
  Findings findings;
  find_largest_scales(runs, findings);
  for (const ReportRun& run : runs) {
    if (run.changes) {
      find_changes(run, runs.front().label, findings);
    }
    find_slow_parts(run, findings);
    find_cliffs(run, findings);
    find_best_launches(run, findings);
    find_results(run, findings);
    find_warnings(run, findings);
  }
  return section("findings", "Findings", "", findings.html());
}

}  // namespace collbench
