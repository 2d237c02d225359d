#pragma once

// The entries of a result file's `collbench` object. Only this module includes it.

#include <nlohmann/json.hpp>
#include <span>

#include "collbench/results/result.hpp"

namespace collbench {

using ResultNode = nlohmann::ordered_json;

// The version, the back end, the timing and the run's own entries.
void add_run_context(ResultNode& context, const RunInfo& info);

ResultNode settings_of(const CaseId& id);
ResultNode ranks_of(const RunInfo& info);
ResultNode warnings_of(std::span<const Warning> timing_warnings);
ResultNode case_of(const CaseResult& result, const RunInfo& info);
ResultNode tuning_of(std::span<const CaseResult> finalists, const Search& search);
ResultNode model_totals_of(const Run& run);
ResultNode links_of(const Run& run);

}  // namespace collbench
