// The rows of Google Benchmark's formats: JSON's `benchmarks` list, and CSV.
#pragma once

#include <functional>

#include "collbench/results/output_file.hpp"
#include "collbench/results/record.hpp"

namespace collbench {

struct Row {
  const CaseRecord& record;    // For an aggregate, the last repetition.
  std::string_view aggregate;  // mean, median, stddev or cv; empty for a single repetition.
  std::size_t family;          // The case's place in the file.
  std::size_t iterations;
  double real_time;  // In microseconds; for cv, a fraction.
  double cpu_time;
  const Metrics& metrics;

  std::string name() const;
  // CSV has no context, so the label says what a reader must know about the number.
  std::string label(const Run& run) const;
};

// A measured run is saved in the order of its cases, even if they ran in a random one.
std::vector<const CaseRecord*> in_file_order(const Run& run);

// A row for each record that has a time, and aggregates after a case that was measured repeatedly.
void for_each_row(const Run& run, const std::function<void(const Row&)>& visit);

void write_csv(const Run& run, const TextSink& sink);

}  // namespace collbench
