#include "collbench/results/metrics.hpp"

#include "collbench/core/workload/training_step.hpp"

namespace collbench {

static_assert(std::ranges::count(kMetrics, MetricTopic::phase, &Metric::topic) ==
                  std::ssize(kStepPhaseNames),
              "kMetrics needs a PHASE_us for each phase of a step");

std::optional<double> Metrics::operator[](MetricKey key) const {
  const auto found = std::ranges::find(values_, key.metric, &MetricValue::metric);
  return found == values_.end() ? std::nullopt : std::optional(found->value);
}

void Metrics::set(MetricKey key, std::optional<double> value) {
  constexpr std::size_t kInMostCases = 14;
  values_.reserve(kInMostCases);
  const auto found = std::ranges::find(values_, key.metric, &MetricValue::metric);
  if (value) {
    (found == values_.end() ? values_.emplace_back() : *found) = {key.metric, *value};
  }
}

void Metrics::set_phase(std::string_view phase, double time_us) {
  set(*std::ranges::find(kMetrics, std::string(phase) + "_us", &Metric::key), time_us);
}

std::optional<double> bandwidth_of(double bytes, double time_us) {
  return time_us > 0 ? std::optional(bytes / time_us / 1e3) : std::nullopt;
}

std::optional<double> bus_bandwidth(const CaseId& id, double time_us) {
  return id.ranks > 1 ? bandwidth_of(id.bus_bytes, time_us) : std::nullopt;
}

Metrics rate_metrics(const CaseId& id, double time_us, Metrics metrics) {
  metrics.set("bytes", id.bytes);
  metrics.set("tensors", id.tensors);
  metrics.set("ranks", id.ranks);
  metrics.set("collectives", id.collectives);
  if (id.layout->part_of_model) {
    metrics.set("units", id.layout->part_of_model->units);
  }
  if (!id.is_default("wire")) {
    metrics.set("tensor_bytes", id.tensor_bytes);
  }
  metrics.set("algbw_GBps", bandwidth_of(static_cast<double>(id.bytes), time_us));
  metrics.set("busbw_GBps", bus_bandwidth(id, time_us));
  return metrics;
}

}  // namespace collbench
