#pragma once

#include <span>
#include <string>
#include <string_view>

#include "collbench/results/result.hpp"

namespace collbench {

inline constexpr int kResultFormat = 1;

// The whole result file, as strict JSON whatever the text in it.
std::string result_json(const Run& run);

// A run's settings on one line, for a profiler's timeline.
std::string configuration_json(const RunInfo& info, std::span<const CaseId> cases);

// Whether Google Benchmark or collbench writes this key into `context`.
bool is_reserved_context_key(std::string_view key);

}  // namespace collbench
