// The square table of sizes for an uneven all-to-all, in which a row sends to a column.
#pragma once

#include <string>

#include "collbench/core/workload/layout.hpp"

namespace collbench {

// A layout of one tensor. Sizes are written as in a layout file, and the rows and columns may have
// labels. Throws InputError naming the file.
LayoutSpec parse_matrix(const std::string& path, const std::string& text);

// The same by the rules of nccl-tests' alltoallv_perf: the numbers are bytes, which are scaled and
// cut to multiples of 16, and only the first `ranks` rows and columns are used.
LayoutSpec parse_nccl_tests_matrix(const std::string& path, const std::string& text, double scale,
                                   int ranks);

}  // namespace collbench
