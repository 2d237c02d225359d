#include "collbench/results/metrics.hpp"

#include "collbench/results/overlap.hpp"
#include "collbench/results/step_breakdown.hpp"

#include <algorithm>
#include <utility>

namespace collbench {

namespace {

void add_overlap_counters(Counters& counters, const Measurement& measurement) {
  const auto figures = overlap_figures(measurement);
  if (!figures) {
    return;
  }
  counters.insert({{"comm_us", figures->comm_us},
                   {"compute_us", figures->compute_us},
                   {"exposed_us", figures->exposed_us}});
  if (figures->hidden_percent) {
    counters["overlap_pct"] = *figures->hidden_percent;
  }
  if (figures->compute_slowdown) {
    counters["compute_slowdown"] = *figures->compute_slowdown;
  }
}

}  // namespace

std::optional<double> algorithm_bandwidth(const CaseId& id, double time_us) {
  if (time_us <= 0) {
    return std::nullopt;
  }
  return static_cast<double>(id.bytes) / time_us / 1e3;
}

std::optional<double> bus_bandwidth(const CaseId& id, double time_us) {
  const auto algorithm = algorithm_bandwidth(id, time_us);
  if (!algorithm || id.ranks == 1) {
    return std::nullopt;
  }
  if (id.step) {
    return bus_bytes_of(*id.step, id.ranks) / time_us / 1e3;
  }
  return *algorithm * describe(id.collective).bus_factor(id.ranks);
}

std::optional<GroupSpread> group_spread(const Measurement& measurement) {
  const std::vector<double>& medians = measurement.group_median_us;
  if (medians.empty()) {
    return std::nullopt;
  }
  const auto slowest = std::ranges::max_element(medians);
  GroupSpread spread{static_cast<std::size_t>(slowest - medians.begin()), std::ranges::min(medians),
                     *slowest};
  if (spread.min_us > 0) {
    spread.percent = 100 * (spread.max_us / spread.min_us - 1);
  }
  return spread;
}

Counters rate_counters(const CaseId& id, double time_us) {
  Counters counters{{"bytes", static_cast<double>(id.bytes)},
                    {"tensors", static_cast<double>(id.layout->sizes.size())},
                    {"ranks", id.ranks}};
  if (id.step) {
    counters["collectives"] = std::exchange(counters["tensors"], 0);
    for (const Transfer& transfer : id.step->transfers) {
      counters["tensors"] +=
          static_cast<double>(id.step->batches[transfer.batch].workload.operations.size());
    }
  }
  if (const auto& part = id.layout->part_of_model) {
    counters["units"] = static_cast<double>(part->units);
  }
  if (id.wire) {
    const std::uint64_t elements = id.bytes / info(*id.wire).bytes;
    counters["tensor_bytes"] = static_cast<double>(elements * info(id.dtype).bytes);
  }
  if (const auto algorithm = algorithm_bandwidth(id, time_us)) {
    counters["algbw_GBps"] = *algorithm;
  }
  if (const auto bus = bus_bandwidth(id, time_us)) {
    counters["busbw_GBps"] = *bus;
  }
  return counters;
}

Counters all_counters(const CaseResult& measured, const Summary& summary) {
  const CaseId& id = measured.id;
  const Measurement& measurement = measured.measurement.value();
  Counters counters = rate_counters(id, communication_us(measurement));
  counters.insert({{"min_us", summary.min},
                   {"mean_us", summary.mean},
                   {"p99_us", summary.p99},
                   {"max_us", summary.max},
                   {"first_us", measurement.first_us}});
  if (summary.interval) {
    counters["ci_low_us"] = summary.interval->low;
    counters["ci_high_us"] = summary.interval->high;
  }
  if (const auto spread = group_spread(measurement)) {
    counters.insert({{"groups", static_cast<double>(measurement.group_median_us.size())},
                     {"slowest_group", static_cast<double>(spread->slowest)},
                     {"group_min_us", spread->min_us},
                     {"group_max_us", spread->max_us}});
    if (spread->percent) {
      counters["group_spread_pct"] = *spread->percent;
    }
  }
  if (measurement.copy_share || measured.standing) {
    counters["extra_bytes"] = static_cast<double>(measurement.extra_bytes);
    counters["copy_pct"] = 100 * measurement.copy_share.value_or(0);
  }
  if (const auto& standing = measured.standing) {
    counters["place"] = static_cast<double>(standing->place);
    if (standing->ratio_to_best) {
      counters["ratio_to_best"] = *standing->ratio_to_best;
    }
  }
  if (measurement.link_latency_us) {
    counters["latency_us"] = *measurement.link_latency_us;
  }
  add_overlap_counters(counters, measurement);
  for (const StepShare& phase : phases_of(measured)) {
    counters[std::string(name_of(phase.phase)) + "_us"] = phase.time_us;
  }
  if (measurement.checked) {
    counters["wrong"] = 0;
  }
  return counters;
}

}  // namespace collbench
