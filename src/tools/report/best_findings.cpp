#include <fmt/ranges.h>

#include "collbench/results/ranking.hpp"
#include "collbench/tools/report/contests.hpp"
#include "collbench/tools/report/findings.hpp"
#include "collbench/tools/report/html.hpp"

namespace collbench {
namespace {

std::string contest_text(const Contest& contest) {
  const CaseLaunches& best = *contest.candidates.front();
  std::string text = fmt::format("For {}, {} is fastest at {}", contest.workload,
                                 way_of(best.typical().id), time_text(best.time_us()));
  std::vector<std::string> tied;
  const CaseLaunches* beaten = nullptr;
  bool default_ties = false;
  for (const CaseLaunches* const other : std::span(contest.candidates).subspan(1)) {
    const bool is_default = is_baseline(other->typical().id);
    if (contest.is_tied_with(*other)) {
      tied.push_back(way_of(other->typical().id));
      default_ties = default_ties || is_default;
    } else if (beaten == nullptr || is_default) {
      beaten = other;
    }
  }
  if (default_ties) {
    text += ", but the default is as fast within noise";
  } else if (beaten != nullptr) {
    text += fmt::format(", and {} takes {:.2f} times as long", way_of(beaten->typical().id),
                        beaten->time_us() / best.time_us());
  }
  const auto is_flat = [](const CaseLaunches* each) {
    return each->typical().id.strategy == kContiguous.name;
  };
  if (const auto other = std::ranges::find_if_not(contest.candidates, is_flat);
      is_flat(&best) && other != contest.candidates.end()) {
    text += fmt::format(". That needs the tensors stored flat; otherwise {} is fastest, at {}",
                        way_of((*other)->typical().id), time_text((*other)->time_us()));
  }
  if (!tied.empty()) {
    text +=
        fmt::format(". Within noise of {}: {}", way_of(best.typical().id), fmt::join(tied, ", "));
  }
  if (const CaseId& id = best.typical().id; is_trace(id) && id.strategy != kTraceStrategy) {
    text += fmt::format(". Note that {}", kFusionCaveat);
  }
  const bool has_intervals = std::ranges::all_of(
      contest.candidates, [](const CaseLaunches* each) { return each->spread().has_value(); });
  return text + (has_intervals ? "." : ". Not all have an interval, so noise may explain this.");
}

}  // namespace

void find_best_launches(const ReportRun& run, Findings& findings) {
  for (const Run& launch : run.set->runs()) {
    if (!launch.library_advice.empty()) {
      findings.add(Topic::best, &run, "--tune-library advises: " + launch.library_advice);
    }
    for (const TuningRecord& tuning : launch.tunings) {
      const TunedLaunch& pick = tuning.pick.value();
      findings.add(
          Topic::best, &run,
          fmt::format("--tune picks {} for {}{}.", pick.flags.empty() ? "the default" : pick.flags,
                      pick.name,
                      pick.speedup && !pick.within_noise
                          ? fmt::format(", {:.2f} times as fast as the default", *pick.speedup)
                          : ", with no clear gain over the default"));
    }
  }
  for (const Contest& contest : contests_in(*run.set)) {
    findings.add(Topic::best, &run, contest_text(contest));
  }
}

}  // namespace collbench
