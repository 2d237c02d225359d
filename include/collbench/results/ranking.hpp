// Ranks the ways to launch one workload, and says which to use.
#pragma once

#include "collbench/results/record.hpp"

namespace collbench {

// Goes with every gain that comes from fusing a trace's calls.
inline constexpr std::string_view kFusionCaveat =
    "a trace does not say which calls depend on each other, so a gain is an upper bound";

std::optional<Speedup> speedup_of(const CaseRecord& one, const CaseRecord& over);

// Gives each measured result its place, if there are two or more.
void rank_results(std::span<CaseRecord> results);

// The measured results that --tune's advice names. Any may be null.
struct Advice {
  const CaseRecord* pick = nullptr;
  const CaseRecord* baseline = nullptr;
  const CaseRecord* bucketed = nullptr;  // The best bucket size, with no further setting.
  const CaseRecord* floor = nullptr;     // Contiguous, which no packing can beat.
};

// The pick is the search's favourite, unless another finalist is clearly faster, or needs
// fewer settings and is no slower. The baseline wins unless that pick is clearly faster.
Advice advice_from(std::span<const CaseRecord> finalists, const Search& search);

// Whether it was measured as faster beyond noise, or there is no baseline to compare it with.
bool is_worth_advising(const CaseRecord& result, const CaseRecord* baseline);

// What would be left of the pick's gain if the baseline's launch took no time at all. That bounds
// whatever the ordering of launches adds to it. Nothing if they are not ordered.
std::optional<double> least_speedup(const Advice& advice, const Search& search);

// The options that launch a case this way, such as `--strategy bucketed --bucket-size 4M`.
std::string launch_flags(const CaseId& id);

TunedLaunch tuned_launch(const CaseRecord& result, const CaseRecord* baseline);
TuningRecord tuning_record(std::span<const CaseRecord> finalists, const Search& search);

std::string advice_line(std::string_view topic, std::string_view fact);

// The table of the ranking, and after a search the advice. Empty if there is neither.
std::string ranking_text(std::span<const CaseRecord> results, const std::optional<Search>& search);

}  // namespace collbench
