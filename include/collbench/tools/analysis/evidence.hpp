// What logs and result files say about a cluster's health, as the tests of a check.
#pragma once

#include <string>
#include <vector>

#include "collbench/results/check.hpp"

namespace collbench {

struct Evidence {
  ClusterCheck check;  // It is yet to be judged.
  std::vector<std::string> warnings;
};

// Takes files and folders. Throws InputError.
Evidence read_evidence(const std::vector<std::string>& paths);

}  // namespace collbench
