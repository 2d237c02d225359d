#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "collbench/results/metrics.hpp"
#include "collbench/results/result.hpp"

namespace collbench {

// One entry of Google Benchmark's `benchmarks` list.
struct Row {
  std::string name;
  std::string aggregate;  // mean, median, stddev or cv; empty for a measurement.
  std::string label;
  std::size_t family = 0;
  std::size_t repetition = 0;
  std::size_t iterations = 0;
  double real_time = 0;  // In microseconds; for cv, a fraction.
  double cpu_time = 0;
  Counters counters;
};

// The repetitions of one case.
using Family = std::vector<const CaseResult*>;

// In the order of the cases, whatever the order in which they were measured.
std::vector<Family> families_of(const Run& run);

// A row for each measurement, and aggregates after a case that was measured more than once.
void add_rows(std::vector<Row>& rows, const Family& repetitions, std::size_t family,
              const std::string& backend);
std::vector<Row> rows_of(const Run& run);

}  // namespace collbench
