// Sizes that take clearly longer than the next larger size.
#include <fmt/format.h>

#include "collbench/results/figure.hpp"
#include "collbench/tools/analysis/noise.hpp"
#include "collbench/tools/report/findings.hpp"
#include "collbench/tools/report/html.hpp"

namespace collbench {
namespace {

constexpr double kLeastCliff = 0.25;
constexpr double kRepeatedCliffRatio = 2;

struct Neighbours {
  const CaseLaunches* smaller;
  const CaseLaunches* larger;
  Change change;  // From the larger size to the smaller, so a cliff is `slower`.

  double ratio() const { return smaller->time_us() / larger->time_us(); }
};

// Layouts of several tensors are left out, since their time depends on more than their size.
std::vector<Neighbours> neighbours_in(const RunSet& set) {
  std::vector<const CaseLaunches*> sweeps;
  for (const CaseLaunches& each : set.cases()) {
    if (!each.measured.empty() && each.measured.front()->time_us > 0 &&
        each.typical().id.kind == CaseKind::batch && each.typical().metrics["tensors"] == 1 &&
        each.typical().bytes() > 0) {
      sweeps.push_back(&each);
    }
  }
  const auto bytes_of = [](const CaseLaunches* each) { return each->typical().bytes(); };
  const auto series_of = [](const CaseLaunches* each) {
    return name_of(each->typical().id, {"layout"});
  };
  std::ranges::stable_sort(sweeps, {}, bytes_of);
  const LaunchNoise noise = usual_noise(set, set);
  std::vector<Neighbours> pairs;
  for (const auto& series : grouped_by(sweeps, series_of)) {
    for (std::size_t place = 1; place < series.size(); ++place) {
      const CaseLaunches* const smaller = series[place - 1];
      if (bytes_of(smaller) < bytes_of(series[place])) {
        pairs.push_back({smaller, series[place],
                         estimate_change(launch_times(*series[place]), launch_times(*smaller),
                                         noise.of_case(bytes_of(smaller)))});
      }
    }
  }
  give_verdicts(mapped(pairs, [](Neighbours& each) { return &each.change; }), kLeastCliff);
  return pairs;
}

std::string cliff_text(const Neighbours& cliff, bool on_gpus) {
  const CaseRecord& smaller = cliff.smaller->typical();
  return fmt::format(
      "{} on {} ranks takes {} at {}, which is {:.1f} times the {} at {} ({}). {}",
      smaller.id.collective, smaller.id.ranks, time_text(cliff.smaller->time_us()),
      short_bytes(smaller.bytes(), false), cliff.ratio(), time_text(cliff.larger->time_us()),
      short_bytes(cliff.larger->typical().bytes(), false), smaller.name,
      on_gpus ? "Usually NCCL changes its protocol or algorithm there, and too late. Run these "
                "sizes with --tune-library, which tries each NCCL_PROTO and NCCL_ALGO."
              : "Usually MPI changes its algorithm or protocol there. Run these sizes with its "
                "other algorithms (on MPICH, --algo all), and with another eager limit.");
}

}  // namespace

void find_cliffs(const ReportRun& run, Findings& findings) {
  if (run.set->is_predicted()) {
    return;
  }
  std::vector<Neighbours> pairs = neighbours_in(*run.set);
  std::ranges::stable_sort(pairs, std::greater(), &Neighbours::ratio);
  const auto spot_of = [](const Neighbours& each) {
    const CaseRecord& smaller = each.smaller->typical();
    return fmt::format("{}/{}/{}", smaller.id.collective, smaller.id.ranks, smaller.bytes());
  };
  const bool on_gpus = is_on_gpus(*run.set);
  for (const std::vector<Neighbours>& spot : grouped_by(pairs, spot_of)) {
    const auto clear = std::ranges::find(
        spot, Verdict::slower, [](const Neighbours& each) { return each.change.verdict; });
    // A network's noise strikes single cases, so a deep drop in two series, such as in place and
    // out of place, is real. A CPU can change its speed in the middle of a sweep, for all series.
    const bool repeats = on_gpus && spot.size() > 1 && spot[1].ratio() > kRepeatedCliffRatio;
    if (clear != spot.end() || repeats) {
      findings.add(Topic::cliff, &run, cliff_text(repeats ? spot.front() : *clear, on_gpus));
    }
  }
}

}  // namespace collbench
