#include "collbench/results/google_benchmark.hpp"

#include <benchmark/benchmark.h>

#include <limits>
#include <locale>
#include <sstream>

namespace collbench {
namespace {

using Reporter = benchmark::BenchmarkReporter;

Reporter::Run to_run(const Row& row, std::size_t repetitions) {
  const bool is_fraction = row.aggregate == "cv";
  // The reporters divide a total in seconds by the iterations.
  const double scale = is_fraction ? 1 : static_cast<double>(row.iterations) / 1e6;
  Reporter::Run run;
  run.run_name.function_name = row.name;
  run.family_index = static_cast<std::int64_t>(row.family);
  run.per_family_instance_index = 0;
  run.run_type = row.aggregate.empty() ? Reporter::Run::RT_Iteration : Reporter::Run::RT_Aggregate;
  run.aggregate_name = row.aggregate;
  run.aggregate_unit = is_fraction ? benchmark::kPercentage : benchmark::kTime;
  run.report_label = row.label;
  run.iterations = static_cast<benchmark::IterationCount>(row.iterations);
  run.repetition_index = static_cast<std::int64_t>(row.repetition);
  run.repetitions = static_cast<std::int64_t>(repetitions);
  run.time_unit = benchmark::kMicrosecond;
  run.real_accumulated_time = row.real_time * scale;
  run.cpu_accumulated_time = row.cpu_time * scale;
  run.statistics = nullptr;
  for (const auto& counter : row.counters) {
    run.counters[counter.first] = counter.second;
  }
  return run;
}

std::string report(Reporter& reporter, std::span<const Row> rows, std::size_t repetitions) {
  std::ostringstream out;
  std::ostringstream unused_preamble;
  out.imbue(std::locale::classic());
  // CSV would otherwise round byte counts to six digits.
  out.precision(std::numeric_limits<double>::digits10);
  reporter.SetOutputStream(&out);
  reporter.SetErrorStream(&unused_preamble);

  // All at once: CSV takes its columns from the first call.
  std::vector<Reporter::Run> runs;
  for (const Row& row : rows) {
    runs.push_back(to_run(row, repetitions));
  }
  reporter.ReportContext(Reporter::Context());
  reporter.ReportRuns(runs);
  reporter.Finalize();
  return out.str();
}

}  // namespace

std::string machine_context_json() {
  return rows_as_json({}, 1);
}

std::string rows_as_json(std::span<const Row> rows, std::size_t repetitions) {
  benchmark::JSONReporter reporter;
  return report(reporter, rows, repetitions);
}

std::string rows_as_csv(std::span<const Row> rows, std::size_t repetitions) {
  // The CSV reporter has no notion of a fraction, and would print cv as a time.
  std::vector<Row> times;
  for (const Row& row : rows) {
    if (row.aggregate != "cv") {
      times.push_back(row);
    }
  }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  benchmark::CSVReporter reporter;
#pragma GCC diagnostic pop
  return report(reporter, times, repetitions);
}

}  // namespace collbench
