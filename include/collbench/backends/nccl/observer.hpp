// Learns how NCCL runs calls, as a profiler plugin inside this program. A tuner plugin could too,
// but a process has only one, and ours would displace the site's.
#pragma once

#include <functional>
#include <vector>

#include "collbench/core/workload/library_choice.hpp"

namespace collbench {

inline constexpr const char* kProfilerVariable = "NCCL_PROFILER_PLUGIN";
inline constexpr const char* kInsideProgram = "STATIC_PLUGIN";

// The distinct uses among the collectives that `run` enqueues and waits for. At all other times
// NCCL is asked for no events, so that a timed launch pays for none.
std::vector<LibraryUse> observe_nccl(const std::function<void()>& run);

}  // namespace collbench
