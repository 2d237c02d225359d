#include "collbench/results/rows.hpp"

#include <algorithm>

namespace collbench {
namespace {

// The counters of --overlap and of a step's phases, if every repetition has them.
template <typename Statistic>
void add_aggregated_counters(Counters& counters, std::span<const Row> repetitions,
                             Statistic statistic) {
  std::vector<std::string> names{"comm_us", "compute_us", "exposed_us", "overlap_pct",
                                 "compute_slowdown"};
  for (const std::string_view phase : kStepPhaseNames) {
    names.push_back(std::string(phase).append("_us"));
  }
  for (const std::string& name : names) {
    std::vector<double> values;
    for (const Row& row : repetitions) {
      if (const auto found = row.counters.find(name); found != row.counters.end()) {
        values.push_back(found->second);
      }
    }
    if (values.size() == repetitions.size()) {
      counters[name] = statistic(values);
    }
  }
}

// Rates come from the aggregated time. Averaging the rates, as Google Benchmark does, would give
// a bandwidth that contradicts the time beside it.
void add_aggregates(std::vector<Row>& rows, const CaseId& id, const std::vector<double>& real,
                    const std::vector<double>& cpu) {
  const std::vector<Row> repetitions(rows.end() - std::ssize(real), rows.end());
  const Row& last = repetitions.back();
  const auto add = [&](const char* aggregate, double real_time, double cpu_time, Counters rates) {
    rows.push_back({.name = last.name,
                    .aggregate = aggregate,
                    .label = last.label,
                    .family = last.family,
                    .iterations = real.size(),
                    .real_time = real_time,
                    .cpu_time = cpu_time,
                    .counters = std::move(rates)});
  };
  const auto add_centre = [&](const char* aggregate, auto statistic) {
    Counters counters;
    add_aggregated_counters(counters, repetitions, statistic);
    counters.merge(rate_counters(id, id.overlap_us ? counters.at("comm_us") : statistic(real)));
    add(aggregate, statistic(real), statistic(cpu), std::move(counters));
  };
  add_centre("mean", mean);
  add_centre("median", median);
  add("stddev", standard_deviation(real), standard_deviation(cpu), {});
  if (mean(real) > 0 && mean(cpu) > 0) {
    add("cv", standard_deviation(real) / mean(real), standard_deviation(cpu) / mean(cpu), {});
  }
}

}  // namespace

void add_rows(std::vector<Row>& rows, const Family& repetitions, std::size_t family,
              const std::string& backend) {
  std::vector<double> real;
  std::vector<double> cpu;
  for (const CaseResult* const repetition : repetitions) {
    const CaseResult& result = *repetition;
    if (!result.measurement) {
      continue;
    }
    const Measurement& measurement = *result.measurement;
    const Summary summary = summarize(measurement.samples_us);
    // CSV has no context, so the label says what a reader must know of the number.
    rows.push_back({.name = name_of(result.id),
                    .label = backend + (measurement.checked ? "" : " unchecked") +
                             (measurement.why_ordinary_kernels ? " ordinary-kernels" : ""),
                    .family = family,
                    .repetition = result.repetition,
                    .iterations = measurement.samples_us.size(),
                    .real_time = summary.median,
                    .cpu_time = measurement.launch_us,
                    .counters = all_counters(result, summary)});
    real.push_back(summary.median);
    cpu.push_back(measurement.launch_us);
  }
  if (real.size() > 1) {
    add_aggregates(rows, repetitions.front()->id, real, cpu);
  }
}

std::vector<Family> families_of(const Run& run) {
  Family ordered;
  ordered.reserve(run.results.size());
  for (const CaseResult& result : run.results) {
    ordered.push_back(&result);
  }
  std::ranges::stable_sort(ordered, {}, &CaseResult::number);
  std::vector<Family> families;
  for (const CaseResult* const result : ordered) {
    if (families.empty() || families.back().front()->number != result->number) {
      families.emplace_back();
    }
    families.back().push_back(result);
  }
  return families;
}

std::vector<Row> rows_of(const Run& run) {
  std::vector<Row> rows;
  std::size_t number = 0;
  for (const Family& family : families_of(run)) {
    add_rows(rows, family, number++, run.info.backend);
  }
  return rows;
}

}  // namespace collbench
