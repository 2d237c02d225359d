#include "collbench/tools/analysis/shift.hpp"

#include <fmt/format.h>

#include <cmath>

#include "collbench/results/figure.hpp"

namespace collbench {
namespace {

// The median of fewer cases has no 95% interval.
constexpr std::size_t kLeastShiftCases = 6;
// These tests come on top of those of the single cases, so they get a smaller risk.
constexpr double kShiftSignificance = 0.01;

using Side = std::vector<double> PairedTimes::*;

double geometric_mean(const std::vector<double>& times) {
  return std::exp(mean(mapped(times, [](double time) { return std::log(time); })));
}

// Reduces each launch to one number: the median of its cases' times, each relative to that case's
// time in OLD. A launch is thus still one observation, however many cases it has. In a folder that
// mixes programs, the first launches of all programs count as one launch, and so on.
LaunchTimes launch_medians(const std::vector<PairedTimes>& cases, Side side) {
  std::vector<std::vector<double>> launches;
  for (const PairedTimes& each : cases) {
    const double reference = geometric_mean(each.old_us);
    const std::vector<double>& times = each.*side;
    launches.resize(std::max(launches.size(), times.size()));
    for (std::size_t launch = 0; launch < times.size(); ++launch) {
      launches[launch].push_back(times[launch] / reference);
    }
  }
  // A launch that has only a few of the cases cannot speak for all of them.
  std::erase_if(launches, [&](const auto& ratios) { return 2 * ratios.size() <= cases.size(); });
  return {mapped(launches, median), summarize(launches.front()).interval};
}

// A median also moves if only half of the cases do, and that is no shift of them all.
bool most_cases_follow(const std::vector<PairedTimes>& cases, double ratio, double threshold) {
  const std::size_t followers = count_where(cases, [&](const PairedTimes& each) {
    const double own = geometric_mean(each.new_us) / geometric_mean(each.old_us);
    return (ratio > 1 ? own : 1 / own) > 1 + threshold / 2;
  });
  return 4 * followers >= 3 * cases.size();
}

std::vector<Shift> clear_shifts(std::vector<Shift> candidates, const std::vector<PairedTimes>& all,
                                const LaunchNoise& noise, double threshold) {
  std::erase_if(candidates, [](const Shift& each) { return each.cases.size() < kLeastShiftCases; });
  const auto cases_of = [&](const Shift& shift) {
    return mapped(shift.cases, [&](std::size_t place) { return all[place]; });
  };
  for (Shift& shift : candidates) {
    const std::vector<PairedTimes> cases = cases_of(shift);
    const double case_noise =
        mean(mapped(cases, [&](const PairedTimes& each) { return noise.of_case(each.bytes); }));
    shift.change = estimate_change(
        launch_medians(cases, &PairedTimes::old_us), launch_medians(cases, &PairedTimes::new_us),
        (shift.part.empty() ? noise.whole_run : noise.part_of_run).value_or(case_noise));
  }
  give_verdicts(mapped(candidates, [](Shift& each) { return &each.change; }), threshold,
                kShiftSignificance);
  return filtered(candidates, [&](const Shift& each) {
    return each.change.verdict <= Verdict::faster &&
           most_cases_follow(cases_of(each), each.change.ratio(), threshold);
  });
}

std::string part_of(const PairedTimes& each) {
  return fmt::format("{} {} {}", each.collective, each.bytes < kLargeCaseBytes ? "below" : "from",
                     short_bytes(kLargeCaseBytes, false));
}

}  // namespace

std::vector<Shift> find_shifts(const std::vector<PairedTimes>& cases, const LaunchNoise& noise,
                               double threshold) {
  const std::vector<std::size_t> places = numbers_below(cases.size());
  const auto part_at = [&](std::size_t place) { return part_of(cases[place]); };
  const auto parts = mapped(grouped_by(places, part_at), [&](const auto& members) {
    return Shift{part_at(members.front()), members};
  });
  std::vector<Shift> whole = clear_shifts({{"", places}}, cases, noise, threshold);
  return !whole.empty() || parts.size() == 1 ? whole : clear_shifts(parts, cases, noise, threshold);
}

}  // namespace collbench
