#pragma once

#include "collbench/tools/analysis/compare.hpp"

namespace collbench {

// A ratio as a change, such as "+4.2%".
std::string percent_change(double ratio);
std::string change_interval(const Change& change);
// Such as "the whole run is slower, +10.0% (+4.1% to +16.2%) in the median of 100 cases".
std::string shift_text(const Shift& shift);

// `warnings` are the runs' own. The table leaves them to standard error.
std::string changes_as_table(const RunChanges& changes);
std::string changes_as_markdown(const RunChanges& changes,
                                const std::vector<std::string>& warnings);
std::string changes_as_json(const RunChanges& changes, const std::vector<std::string>& warnings);

}  // namespace collbench
