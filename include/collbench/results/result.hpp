#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "collbench/results/case_id.hpp"

namespace collbench {

struct Measurement {
  std::vector<double> samples_us;                     // For each repeat, over all ranks.
  std::vector<std::optional<double>> rank_median_us;  // None for an idle rank.
  std::vector<double> group_median_us;                // Empty without --groups.
  std::vector<double> round_median_us;  // One, unless it was compared with other cases.
  double launch_us = 0;
  double first_us = 0;
  bool checked = false;
  std::uint64_t extra_bytes = 0;     // The staging area of the rank with the largest.
  std::optional<double> copy_share;  // From 0 to 1, if it packs.
};

// Among the cases that it was compared with.
struct Standing {
  std::size_t place = 1;
  std::optional<double> ratio_to_best;
  bool is_within_noise = false;  // Of the best, which it is not itself.
};

struct Failure {
  std::string reason;
  std::uint64_t wrong = 0;  // Elements, over all ranks.
};

// A failed case has no measurement: its times would be those of a collective that did not work.
struct CaseResult {
  CaseId id;
  std::size_t number = 0;  // The case's place in the run's list.
  std::size_t repetition = 0;
  std::optional<Measurement> measurement;
  Failure failure;
  bool skipped = false;  // It was never run, for the failure's reason.
  bool is_reference = false;
  std::optional<Standing> standing;

  bool failed() const { return !measurement && !skipped; }
};

// A candidate's part in a search.
struct Trial {
  CaseId id;
  std::string reason;  // Why it has no time, if it has none.
  std::size_t rounds = 0;
  std::size_t repeats = 0;
  double median_us = 0;
};

// Both are empty if every candidate was measured in full.
struct Search {
  std::vector<Trial> trials;
  std::optional<std::size_t> favourite;  // A case's number.
};

// Consecutive results that were measured side by side.
struct Comparison {
  std::size_t first = 0;
  std::size_t count = 0;
  std::optional<Search> search;
};

struct RankInfo {
  std::string host;
  std::string device;
  std::string device_id;
  int device_number = 0;
  std::string bus_id;
  int process = 0;
};

using KeyValues = std::vector<std::pair<std::string, std::string>>;

// Where and how a run took place.
struct RunInfo {
  std::string version;
  std::string executable;
  std::string backend;
  std::string backend_reason;
  std::string timing;
  std::string libraries;  // For people; `context` has each version under its own key.
  std::vector<RankInfo> ranks;
  KeyValues context;
  std::vector<std::string> notes;     // On the machine, for the table's header.
  std::vector<std::string> warnings;  // On the request, for standard error.
  std::shared_ptr<const Partition> partition;
  std::size_t repetitions = 1;
};

struct Run {
  RunInfo info;
  std::string machine_context;      // Google Benchmark's, as JSON, from the start of the run.
  std::vector<CaseResult> results;  // In the order that they finished.
  std::vector<Comparison> comparisons;
  bool complete = false;

  std::span<const CaseResult> results_of(const Comparison& comparison) const {
    return std::span(results).subspan(comparison.first, comparison.count);
  }
};

}  // namespace collbench
