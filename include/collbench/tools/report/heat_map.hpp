#pragma once

#include <string>
#include <vector>

#include "collbench/results/link_map.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

struct HeatMap {
  std::string caption;
  std::string row_title;
  std::string column_title;
  std::string unit;
  std::vector<std::string> rows;
  std::vector<std::string> columns;
  LinkMatrix values;     // By row; one may be shorter than the columns.
  Interval least_range;  // Of the colours, so that small differences look small.
  bool low_is_bad = false;
};

// Bad is bright. A large map merges neighbours into cells that show their worst. Empty if there is
// no value.
std::string heat_map(const HeatMap& map);

}  // namespace collbench
