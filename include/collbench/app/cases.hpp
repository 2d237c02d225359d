#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "collbench/app/options.hpp"
#include "collbench/measure/case.hpp"

namespace collbench {

struct CaseList {
  std::vector<Case> cases;
  std::vector<std::string> warnings;
  // Once they are screened: the bytes that each needs, if the library registers those of any.
  std::set<std::uint64_t> sizes_to_keep;
};

// Every combination that the options ask for and the filter keeps, under unique names. Throws
// InputError if there is none.
CaseList select_cases(const Options& options, const std::shared_ptr<const Partition>& partition);

}  // namespace collbench
