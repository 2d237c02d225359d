#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collbench/workload/layout.hpp"
#include "collbench/workload/workload.hpp"

namespace collbench {

// What was measured.
struct CaseId {
  CollectiveId collective = CollectiveId::allgather;
  std::shared_ptr<const Layout> layout;
  DType dtype = DType::float16;
  std::string strategy;
  Placement placement = Placement::in_place;
  int ranks = 1;
  std::size_t streams = 1;
  bool graph = false;
  Allocation allocation = Allocation::once;
  bool share_gpu = false;
  std::uint64_t bytes = 0;
};

// Collective, layout, dtype, strategy, placement, ranks, then the settings that are not the
// default.
std::vector<std::string> name_parts(const CaseId& id);
std::string name_of(const CaseId& id);

struct Measurement {
  std::vector<double> samples_us;  // For each repeat, the maximum over ranks.
  std::vector<double> rank_median_us;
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
};

struct RankInfo {
  std::string host;
  std::string device;
  std::string device_id;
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
  std::vector<std::string> notes;
  std::size_t repetitions = 1;
};

struct Run {
  RunInfo info;
  std::string machine_context;  // Google Benchmark's, as JSON, from the start of the run.
  std::vector<CaseResult> results;
  bool complete = false;
};

}  // namespace collbench
