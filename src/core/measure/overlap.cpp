#include "collbench/core/measure/overlap.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace collbench {
namespace {

double communication_time(Runner& runner, std::span<const Case* const> cases,
                          std::uint64_t warmups) {
  for (const Case* const spec : cases) {
    const CaseRecord result = runner.run(
        separate_runs_of(*spec).front(),
        {.warmups = warmups, .fewest_repeats = 1, .min_time_seconds = 0.05, .checks = 0});
    if (result.is_ok()) {
      return result.time_us;
    }
  }
  return 0;
}

std::uint64_t scaled(std::uint64_t slices, double factor) {
  return static_cast<std::uint64_t>(
      std::max(1.0, std::round(static_cast<double>(slices) * factor)));
}

}  // namespace

// Compute is a fixed amount of work. If it ran until a deadline, a slowdown would never show.
std::uint64_t calibrate_compute(Runner& runner, std::span<const Case* const> cases,
                                const Schedule& schedule) {
  constexpr int kMostProbes = 8;
  constexpr double kLongestProbeMicroseconds = 20'000;
  constexpr double kTolerance = 0.03;
  constexpr double kMostGrowth = 100;

  const std::uint64_t asked_us = cases.front()->overlap_us.value();
  const double wanted_us = asked_us > 0 ? static_cast<double>(asked_us)
                                        : communication_time(runner, cases, schedule.warmups);
  const double probe_us = std::min(wanted_us, kLongestProbeMicroseconds);
  Case probe = separate_runs_of(*cases.front()).back();
  probe.kind = BatchCase{.layout = std::make_shared<const Layout>(Layout{"compute"})};
  probe.skip_reason.reset();
  std::uint64_t& slices = probe.load.compute_slices = 1;
  for (int round = 0; round < kMostProbes && wanted_us > 0; ++round) {
    const CaseRecord result = runner.run(probe, {.warmups = 1, .repeats = 5, .checks = 0});
    if (!result.is_ok()) {
      break;
    }
    const double factor = std::min(probe_us / result.computing_us, kMostGrowth);
    const bool is_settled = std::abs(factor - 1) < kTolerance || scaled(slices, factor) == slices;
    slices = scaled(slices, factor);
    if (is_settled) {
      break;
    }
  }
  return wanted_us > 0 ? scaled(slices, wanted_us / probe_us) : 1;
}

std::array<Case, 2> separate_runs_of(const Case& spec) {
  std::array<Case, 2> halves{spec, spec};
  halves.front().load.compute_slices = 0;
  halves.back().load.communicates = false;
  return halves;
}

}  // namespace collbench
