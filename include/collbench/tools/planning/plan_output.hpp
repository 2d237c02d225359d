// A ranking of layouts as a table, and as a result file.
#pragma once

#include <string>
#include <vector>

#include "collbench/tools/planning/layout_search.hpp"

namespace collbench {

// The layouts that get their flags in the table, and that the notes are about.
inline constexpr std::size_t kLayoutsToConfirm = 3;

struct LayoutPlan {
  std::string model_name;
  std::string model_source;  // As --model takes it.
  PlanGoal goal;
  LayoutRanking ranking;  // It has a layout.
  int ranks_on_a_node = 1;
  std::vector<std::string> assumptions;
  std::vector<std::string> missing_sweeps;  // Commands.
};

// Fills in the last three members.
void explain(LayoutPlan& plan, Predictor& predictor);

std::string plan_table(const LayoutPlan& plan, std::size_t most_rows);
// A predicted result file with a case for each layout, and with `layouts` and more added.
std::string plan_file(const LayoutPlan& plan, RunInfo info);

}  // namespace collbench
