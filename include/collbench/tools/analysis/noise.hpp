// The noise between launches that is assumed where there are too few launches to measure it.
// docs/compare.md gives the runs from which the figures come.
#pragma once

#include "collbench/tools/analysis/run_set.hpp"

namespace collbench {

inline constexpr double kLargeCaseBytes = 8 << 20;

// Standard deviations between launches, as fractions of the time.
struct LaunchNoise {
  std::string_view setting;  // Such as "GPUs of one host". Empty if the user gave the noise.
  double small_case = 0;
  double large_case = 0;
  // Of the median of many cases. It does not shrink as cases are added, because the cases of a
  // launch move together. Where these are absent, the median is as noisy as a single case.
  std::optional<double> part_of_run;
  std::optional<double> whole_run;

  double of_case(double bytes) const { return bytes < kLargeCaseBytes ? small_case : large_case; }
};

// False if the run does not list its hosts.
bool is_on_one_host(const Run& run);
bool is_on_gpus(const RunSet& set);

// The noise of the noisiest setting that any launch of the two sets has.
LaunchNoise usual_noise(const RunSet& one, const RunSet& other);

}  // namespace collbench
