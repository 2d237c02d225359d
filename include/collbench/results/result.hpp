#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collbench/results/case_id.hpp"

namespace collbench {

struct Measurement {
  std::vector<double> samples_us;                     // For each repeat, over all ranks.
  std::vector<std::optional<double>> rank_median_us;  // None for an idle rank.
  std::vector<double> group_median_us;                // Empty without --groups.
  double launch_us = 0;
  double first_us = 0;
  bool checked = false;
};

struct Failure {
  std::string reason;
  std::uint64_t wrong = 0;  // Elements, over all ranks.
};

// A failed case has no measurement: its times would be those of a collective that did not work.
struct CaseResult {
  CaseId id;
  std::size_t repetition = 0;
  std::optional<Measurement> measurement;
  Failure failure;
  bool skipped = false;  // It was never run, for the failure's reason.

  bool failed() const { return !measurement && !skipped; }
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
  std::string machine_context;  // Google Benchmark's, as JSON, from the start of the run.
  std::vector<CaseResult> results;
  bool complete = false;
};

}  // namespace collbench
