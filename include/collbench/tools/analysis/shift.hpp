// Cases that change together, which can be clear although no single one of them is.
#pragma once

#include "collbench/tools/analysis/change.hpp"
#include "collbench/tools/analysis/noise.hpp"

namespace collbench {

// A case's times on both sides, in the order of each side's files.
struct PairedTimes {
  std::string_view collective;
  double bytes = 0;
  std::vector<double> old_us;
  std::vector<double> new_us;
};

struct Shift {
  std::string part;                // Such as "allreduce from 8 MiB". Empty for the whole run.
  std::vector<std::size_t> cases;  // Places in the list that was searched.
  Change change;                   // Its times are relative to OLD's, so only their ratio counts.
};

// The whole run if it is slower or faster, and otherwise each part of it that is. A part is the
// small or the large cases of one collective.
std::vector<Shift> find_shifts(const std::vector<PairedTimes>& cases, const LaunchNoise& noise,
                               double threshold);

}  // namespace collbench
