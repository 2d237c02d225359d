// Finds the ranks that hold the others up. A rank's own time cannot show that: the others wait for
// a late rank, so it often has the shortest time.
#pragma once

#include "collbench/results/result.hpp"

namespace collbench {

// One rank's batches, in microseconds on a clock that all ranks share.
struct RankArrivals {
  int rank = 0;
  std::vector<double> arrived_us;  // When it had handed its first calls to the library.
  std::vector<double> finished_us;
};

struct Arrivals {
  std::vector<RankArrivals> ranks;
  double clock_error_us = 0;
  bool is_symmetric = true;        // All ranks have the same work.
  bool is_oversubscribed = false;  // There are more ranks than cores.
  double launch_us = 0;            // What the quickest rank takes to hand its calls over.
};

// Gives each of `times`, which has the same ranks, its lateness, and returns the clear stragglers.
std::vector<Straggler> find_stragglers(const Arrivals& arrivals, std::vector<RankTimes>& times);

// One line, without a newline.
std::string straggler_verdict(const PerRank& per_rank, bool is_symmetric,
                              const std::vector<std::string>& hosts);

// The table of --per-rank with its verdict, indented.
std::string per_rank_text(const PerRank& per_rank, const RunInfo& info);

}  // namespace collbench
