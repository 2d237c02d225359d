#include "collbench/results/record.hpp"

#include "collbench/results/overlap.hpp"
#include "collbench/results/step_breakdown.hpp"
#include "collbench/results/stragglers.hpp"
#include "collbench/results/warnings.hpp"

namespace collbench {
namespace {

void add_sample_metrics(Metrics& metrics, const Summary& summary) {
  metrics.set("min_us", summary.min);
  if (summary.interval) {
    metrics.set("ci_low_us", summary.interval->low);
    metrics.set("ci_high_us", summary.interval->high);
  }
  metrics.set("mean_us", summary.mean);
  metrics.set("p99_us", summary.p99);
  metrics.set("max_us", summary.max);
}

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

Metrics metrics_of(const CaseResult& result, const Summary& summary) {
  const Measurement& measurement = *result.measurement;
  const auto overlap = overlap_figures(measurement);
  Metrics metrics = rate_metrics(result.id, overlap ? overlap->comm_us : summary.median);
  add_sample_metrics(metrics, summary);
  metrics.set("first_us", measurement.first_us);
  metrics.set("latency_us", measurement.link_latency_us);
  if (!measurement.group_median_us.empty()) {
    add_group_metrics(metrics, measurement.group_median_us);
  }
  if (measurement.copy_share || result.standing) {
    metrics.set("extra_bytes", measurement.extra_bytes);
    metrics.set("copy_pct", 100 * measurement.copy_share.value_or(0));
  }
  if (result.standing) {
    metrics.set("place", result.standing->place);
    metrics.set("ratio_to_best", result.standing->ratio_to_best);
  }
  if (overlap) {
    metrics.set("comm_us", overlap->comm_us);
    metrics.set("compute_us", overlap->compute_us);
    metrics.set("exposed_us", overlap->exposed_us);
    metrics.set("overlap_pct", overlap->hidden_percent);
    metrics.set("compute_slowdown", overlap->compute_slowdown);
  }
  if (measurement.checked) {
    metrics.set("wrong", 0);
  }
  return metrics;
}

std::shared_ptr<const CaseDetails> details_of(const CaseResult& result, const RunInfo& info) {
  const Measurement& measured = *result.measurement;
  if (!measured.why_ordinary_kernels && measured.group_median_us.empty() && !result.standing &&
      !measured.per_rank && !measured.overlap && measured.breakdown.empty()) {
    return nullptr;
  }
  CaseDetails details;
  details.why_ordinary_kernels = measured.why_ordinary_kernels;
  details.group_median_us = measured.group_median_us;
  details.per_rank = measured.per_rank;
  details.overlap = measured.overlap;
  if (result.standing) {
    details.round_median_us = measured.round_median_us;
    details.within_noise_of_best = result.standing->is_within_noise;
  }
  if (measured.per_rank) {
    details.straggler_verdict = straggler_verdict(*measured.per_rank, info);
  }
  add_breakdown(details, measured.breakdown);
  return std::make_shared<const CaseDetails>(std::move(details));
}

}  // namespace

const CaseDetails& CaseRecord::details() const {
  static const CaseDetails none;
  return rare ? *rare : none;
}

std::optional<Interval> CaseRecord::interval() const {
  const auto low = metrics["ci_low_us"];
  const auto high = metrics["ci_high_us"];
  return low && high ? std::optional(Interval{*low, *high}) : std::nullopt;
}

CaseRecord record_of(CaseResult result, const RunInfo& info) {
  CaseRecord record{.id = result.id, .number = result.number, .repetition = result.repetition};
  if (!result.measurement) {
    record.status = result.skipped ? CaseStatus::skipped : CaseStatus::failed;
    record.checked = result.failure.wrong > 0;
    record.rare = std::make_shared<const CaseDetails>(CaseDetails{result.failure});
    return record;
  }
  Measurement& measurement = *result.measurement;
  const Summary summary = summarize(measurement.samples_us);
  record.checked = measurement.checked;
  record.iterations = measurement.samples_us.size();
  record.time_us = summary.median;
  record.launch_us = measurement.launch_us;
  record.metrics = metrics_of(result, summary);
  record.warnings = warnings_about(result);
  record.rare = details_of(result, info);
  for (const StepShare& phase : record.details().phases) {
    record.metrics.set_phase(phase.phase, phase.time_us);
  }
  record.samples_us = std::move(measurement.samples_us);
  record.rank_median_us = std::move(measurement.rank_median_us);
  return record;
}

}  // namespace collbench
