#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "collbench/app/options.hpp"
#include "collbench/core/measure/case.hpp"

namespace collbench {

struct CaseList {
  std::vector<Case> cases;
  std::vector<std::string> warnings;
  // The cases' buffer sizes, for Workspace::keep. Empty unless the library registers some case's
  // memory. screen_cases fills it in.
  std::set<std::uint64_t> sizes_to_keep;
};

// Every combination that the options ask for and the filter keeps, under unique names. Throws
// InputError if there is none.
CaseList select_cases(const Options& options, const std::shared_ptr<const Partition>& partition);

}  // namespace collbench
