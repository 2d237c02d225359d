// The figures of a case. To add one, list it here and set it in a record: the writers and the
// reader of JSON and CSV then carry it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "collbench/core/case/case_id.hpp"

namespace collbench {

// The table shows `overlap` metrics under a case's row. They and the `phase` times are also
// aggregated over repetitions.
enum class MetricTopic : std::uint8_t { general, overlap, phase };

struct Metric {
  std::string_view key;    // In JSON and CSV.
  std::string_view label;  // For people.
  std::string_view unit;
  MetricTopic topic = MetricTopic::general;
};

inline constexpr auto kMetrics = std::to_array<Metric>({
    {"bytes", "size", "B"},
    {"tensor_bytes", "size in the tensors' type", "B"},
    {"tensors", "tensors", ""},
    {"collectives", "calls", ""},
    {"units", "units of the model", ""},
    {"ranks", "ranks", ""},
    {"algbw_GBps", "algbw", "GB/s"},
    {"busbw_GBps", "busbw", "GB/s"},
    {"min_us", "fastest repeat", "us"},
    {"ci_low_us", "lower end of the interval", "us"},
    {"ci_high_us", "upper end of the interval", "us"},
    {"mean_us", "mean", "us"},
    {"p99_us", "p99", "us"},
    {"max_us", "slowest repeat", "us"},
    {"first_us", "first launch", "us"},
    {"wrong", "wrong elements", ""},
    {"latency_us", "half a round trip", "us"},
    {"groups", "groups", ""},
    {"slowest_group", "slowest group", ""},
    {"group_min_us", "fastest group's time", "us"},
    {"group_max_us", "slowest group's time", "us"},
    {"group_spread_pct", "spread", "%"},
    {"place", "place in the ranking", ""},
    {"ratio_to_best", "time over the best", "x"},
    {"extra_bytes", "extra memory", "B"},
    {"memory_bytes", "memory of a GPU", "B"},
    {"copy_pct", "copying", "%"},
    {"token_us", "time a token", "us"},
    {"tokens_per_second", "tokens a second", ""},
    {"comm_us", "communication alone", "us", MetricTopic::overlap},
    {"compute_us", "compute alone", "us", MetricTopic::overlap},
    {"bubble_us", "bubble", "us", MetricTopic::overlap},
    {"exposed_us", "exposed", "us", MetricTopic::overlap},
    {"exposed_tp_us", "exposed in tp", "us", MetricTopic::overlap},
    {"exposed_pp_us", "exposed in pp", "us", MetricTopic::overlap},
    {"exposed_dp_us", "exposed in dp", "us", MetricTopic::overlap},
    {"exposed_cp_us", "exposed in cp", "us", MetricTopic::overlap},
    {"exposed_ep_us", "exposed in ep", "us", MetricTopic::overlap},
    {"exposed_fsdp_us", "exposed in fsdp", "us", MetricTopic::overlap},
    {"overlap_pct", "hidden", "%", MetricTopic::overlap},
    {"compute_slowdown", "compute slowdown", "x", MetricTopic::overlap},
    {"forward_gathers_us", "forward gathers", "us", MetricTopic::phase},
    {"backward_gathers_us", "backward gathers", "us", MetricTopic::phase},
    {"gradient_reduction_us", "gradient reduction", "us", MetricTopic::phase},
    {"parameter_refresh_us", "parameter refresh", "us", MetricTopic::phase},
    {"replay_us", "replay", "us", MetricTopic::phase},
    {"tp_us", "tensor parallelism", "us", MetricTopic::phase},
    {"pp_us", "pipeline parallelism", "us", MetricTopic::phase},
    {"dp_us", "data parallelism", "us", MetricTopic::phase},
    {"cp_us", "context parallelism", "us", MetricTopic::phase},
    {"ep_us", "expert parallelism", "us", MetricTopic::phase},
    {"fsdp_us", "FSDP", "us", MetricTopic::phase},
});

// Names one of kMetrics. A key that is not listed there does not compile.
struct MetricKey {
  consteval MetricKey(const char* key)
      : metric(&kMetrics.at(static_cast<std::size_t>(
            std::ranges::find(kMetrics, std::string_view(key), &Metric::key) - kMetrics.begin()))) {
  }
  MetricKey(const Metric& listed) : metric(&listed) {}

  const Metric* metric;
};

struct MetricValue {
  const Metric* metric;
  double value;
};

// A figure that is undefined is absent; there is no NaN.
class Metrics {
 public:
  std::optional<double> operator[](MetricKey key) const;
  // Does nothing if there is no value.
  void set(MetricKey key, std::optional<double> value);
  // Sets NAME_us, which must be listed.
  void set_time(std::string_view name, double time_us);

  auto begin() const { return values_.begin(); }
  auto end() const { return values_.end(); }

 private:
  std::vector<MetricValue> values_;
};

// In 10^9 bytes a second. It is undefined for a time of zero, and busbw also for one rank.
std::optional<double> bandwidth_of(double bytes, double time_us);
std::optional<double> bus_bandwidth(const CaseId& id, double time_us);

// Adds the size of the case, and the bandwidths that this time gives.
Metrics rate_metrics(const CaseId& id, double time_us, Metrics metrics = {});

}  // namespace collbench
