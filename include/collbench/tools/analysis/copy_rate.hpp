// How fast a rank packs tensors into one buffer, and unpacks them.
#pragma once

#include "collbench/core/workload/training_step.hpp"
#include "collbench/tools/analysis/sweeps.hpp"

namespace collbench {

inline constexpr std::string_view kCopyCommand = "bench_allreduce -b 256M -e 256M --strategy flat";

struct CopyRate {
  double bytes_per_us = 0;
  double factor = 1;   // The rate may be off by this much, either way.
  std::string source;  // For a note, such as "as measured".
  bool is_measured = false;

  // Of the copies around one collective in a job of that many ranks.
  Estimate estimate(std::span<const Operation> tensors, Copies copies, int ranks) const;
  std::string note() const;
};

// As the results measured it, or else as their device or their sweeps suggest.
CopyRate copy_rate_in(const RunSet& runs, std::span<const SweepSeries> sweeps, bool on_gpus);

}  // namespace collbench
