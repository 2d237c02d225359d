#include "collbench/results/result.hpp"

#include "collbench/results/warnings.hpp"

namespace collbench {
namespace {

void add_group_metrics(Metrics& metrics, const std::vector<double>& medians_us) {
  const auto slowest = std::ranges::max_element(medians_us);
  const double fastest_us = std::ranges::min(medians_us);
  metrics.set("groups", medians_us.size());
  metrics.set("slowest_group", slowest - medians_us.begin());
  metrics.set("group_min_us", fastest_us);
  metrics.set("group_max_us", *slowest);
  if (fastest_us > 0) {
    metrics.set("group_spread_pct", 100 * (*slowest / fastest_us - 1));
  }
}

}  // namespace

std::optional<Interval> CaseRecord::interval() const {
  const auto low = metrics["ci_low_us"];
  const auto high = metrics["ci_high_us"];
  return low && high ? std::optional(Interval{*low, *high}) : std::nullopt;
}

void CaseRecord::fail(Failure cause) {
  const CaseStatus outcome = cause.is_refusal ? CaseStatus::skipped : CaseStatus::failed;
  *this = {id, name, number, repetition, outcome, cause.wrong > 0, is_reference};
  failure = std::move(cause);
}

void summarize_samples(CaseRecord& record) {
  const Summary summary = summarize(record.samples_us);
  record.iterations = record.samples_us.size();
  record.time_us = summary.median;
  Metrics& metrics = record.metrics = rate_metrics(record.id, summary.median, record.metrics);
  metrics.set("min_us", summary.min);
  if (summary.interval) {
    metrics.set("ci_low_us", summary.interval->low);
    metrics.set("ci_high_us", summary.interval->high);
  }
  metrics.set("mean_us", summary.mean);
  metrics.set("p99_us", summary.p99);
  metrics.set("max_us", summary.max);
  metrics.set("wrong", record.checked ? std::optional(0.0) : std::nullopt);
  if (!record.group_median_us.empty()) {
    add_group_metrics(metrics, record.group_median_us);
  }
  append(record.warnings, warnings_about(record));
}

CaseRecord with_separate_runs(CaseRecord both, const CaseRecord& communication,
                              const CaseRecord& compute) {
  for (const CaseRecord& part : {std::cref(both), std::cref(communication), std::cref(compute)}) {
    if (!part.is_ok()) {
      return part;
    }
  }
  both.comm_samples_us = communication.samples_us;
  both.compute_samples_us = compute.samples_us;
  both.per_rank = communication.per_rank;
  both.phases = communication.phases;
  both.group_kinds = communication.group_kinds;
  both.breakdown = communication.breakdown;
  Metrics& metrics = both.metrics = rate_metrics(both.id, communication.time_us, both.metrics);
  for (const MetricValue& each : communication.metrics) {
    if (each.metric->topic == MetricTopic::phase) {
      metrics.set(*each.metric, each.value);
    }
  }
  // A negative value is only noise. One above comm_us is real: overlapping made it worse.
  const double exposed_us = std::max(0.0, both.time_us - compute.time_us);
  metrics.set("copy_pct", communication.metrics["copy_pct"]);
  metrics.set("comm_us", communication.time_us);
  // A pipeline's compute keeps its dependencies when it runs alone, so its stages still idle.
  const bool has_pipeline = !both.id.is_default("pp");
  metrics.set("compute_us", has_pipeline ? compute.computing_us : compute.time_us);
  if (has_pipeline) {
    metrics.set("bubble_us", std::max(0.0, compute.time_us - compute.computing_us));
  }
  metrics.set("exposed_us", exposed_us);
  if (communication.time_us > 0) {
    metrics.set("overlap_pct", 100 * std::max(0.0, 1 - exposed_us / communication.time_us));
  }
  if (compute.computing_us > 0) {
    metrics.set("compute_slowdown", both.computing_us / compute.computing_us);
  }
  return both;
}

}  // namespace collbench
