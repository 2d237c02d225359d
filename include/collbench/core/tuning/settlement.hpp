// From fresh times of the races' winners to the settings to deploy.
#pragma once

#include "collbench/core/tuning/library_search.hpp"

namespace collbench {

// One size's fresh times under three choices, which need not differ.
struct Finalists {
  const SizeToTune* size;
  CaseRecord by_default;
  CaseRecord of_size;  // Under the winner for this size.
  CaseRecord of_function;
  LibraryChoice size_choice;
  LibraryChoice function_choice;
};

TunedSize tuned_size(const Finalists& finalists);

// One setting for each function if that serves, and else a table, if `takes_table` allows one.
Deployment settle(const std::vector<Finalists>& all, bool takes_table);

// NCCL counts the hosts of one NVLink domain as one node, and that count is what a tuner is told.
LibraryRules with_librarys_nodes(LibraryRules rules, const std::vector<Finalists>& all);

}  // namespace collbench
