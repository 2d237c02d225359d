#pragma once

#include "collbench/app/cases.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/watchdog/progress.hpp"

namespace collbench {

// Asks the back end about each case, and notes which calls it will use. A case that cannot run gets
// a reason to skip it. Throws InputError if that leaves nothing of what was asked for by name.
void screen_cases(CaseList& list, const Backend& backend, Progress& progress);

}  // namespace collbench
