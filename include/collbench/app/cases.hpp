#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collbench/app/options.hpp"
#include "collbench/measure/case.hpp"

namespace collbench {

struct CaseList {
  std::vector<Case> cases;
  std::vector<std::string> warnings;
};

// Every combination that the options ask for and the filter keeps, under unique names. Throws
// InputError if there is none.
CaseList select_cases(const Options& options, const std::shared_ptr<const Partition>& partition);

}  // namespace collbench
