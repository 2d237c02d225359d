#include "collbench/results/metrics.hpp"

namespace collbench {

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

void Metrics::set_time(std::string_view name, double time_us) {
  const auto* const found = std::ranges::find(kMetrics, std::string(name) + "_us", &Metric::key);
  set(kMetrics.at(static_cast<std::size_t>(found - kMetrics.begin())), time_us);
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
  // A decode step gives each of its sequences one token.
  if (const auto sequences = id.number("batch"); sequences && time_us > 0) {
    metrics.set("token_us", time_us);
    metrics.set("tokens_per_second", 1e6 * static_cast<double>(*sequences) / time_us);
  }
  return metrics;
}

}  // namespace collbench
