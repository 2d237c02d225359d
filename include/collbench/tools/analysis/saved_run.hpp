// A result file as it is read back: one launch.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/results/derived_json.hpp"
#include "collbench/results/link_map.hpp"
#include "collbench/results/metrics.hpp"
#include "collbench/results/result.hpp"
#include "collbench/tools/analysis/case_name.hpp"

namespace collbench {

// In the order in which one outweighs another among a case's repetitions.
enum class SavedStatus : std::uint8_t { skipped, ok, failed };

// A phase of a step, or its calls of one size.
struct SavedShare {
  std::string phase;
  std::string call;  // Empty for a whole phase.
  double collectives = 0;
  double bytes = 0;
  double time_us = 0;
  double copy_us = 0;
};

// With several repetitions: their median time, all their samples, and the rest from the middle one.
struct SavedCase {
  std::string name;
  CaseName parts;
  SavedStatus status = SavedStatus::ok;
  std::string reason;
  double time_us = 0;
  std::optional<Interval> interval;
  Counters counters;
  std::vector<double> samples_us;
  std::size_t sizes_hash = 0;  // Of its layout.
  std::optional<int> nodes;
  bool within_noise_of_best = false;
  std::vector<std::optional<double>> rank_median_us;
  std::vector<std::optional<double>> rank_lateness_us;
  std::string straggler_verdict;  // Empty unless it names one.
  std::vector<SavedShare> phases;
  std::vector<SavedShare> breakdown;

  std::optional<double> counter(const std::string& key) const {
    const auto found = counters.find(key);
    return found == counters.end() ? std::nullopt : std::optional(found->second);
  }
  double bytes() const { return counter("bytes").value_or(0); }
};

struct SavedLinks {
  std::vector<std::string> names;
  LinkMatrix bandwidth;
  LinkMatrix latency_us;
  KeyValues slow;  // A spot's kind and ranks, and its message.
  bool is_uneven = false;
  bool is_noisy = false;
};

// What --tune chose.
struct SavedPick {
  std::string name;
  std::string flags;
  std::optional<double> speedup;
  bool within_noise = false;
};

struct SavedRun {
  std::string path;
  KeyValues context;  // Its strings.
  bool ended_early = false;
  std::string ended_by;
  std::vector<std::string> notes;
  std::vector<Warning> timing_warnings;
  std::vector<RankInfo> ranks;
  std::vector<std::vector<int>> groups;
  std::vector<SavedCase> cases;
  SavedLinks links;
  std::vector<SavedPick> picks;

  std::string_view value_of(std::string_view key) const {
    const auto found = std::ranges::find(context, key, &KeyValues::value_type::first);
    return found == context.end() ? std::string_view() : found->second;
  }
  bool is_predicted() const { return value_of("backend") == kPredictedBackend; }
};

// The back end, library version or tuning variable in which they differ, with both values.
std::optional<std::string> tuning_difference(const SavedRun& one, const SavedRun& other);

// Both throw InputError for a file that is damaged, foreign, newer or simulated: the first with the
// cause alone, the second with the file's name too.
SavedRun parse_result(const std::string& text);
SavedRun read_result(const std::string& path);

}  // namespace collbench
