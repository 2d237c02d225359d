#include "collbench/tools/analysis/noise.hpp"

namespace collbench {

bool is_on_one_host(const Run& run) {
  const std::set<std::string> hosts = hosts_of(run.info.ranks);
  return hosts.size() == 1 && !hosts.begin()->empty();
}

bool is_on_gpus(const RunSet& set) {
  return std::ranges::all_of(set.runs(), [](const Run& run) { return run.info.backend == "nccl"; });
}

LaunchNoise usual_noise(const RunSet& one, const RunSet& other) {
  if (!is_on_gpus(one) || !is_on_gpus(other)) {
    return {.setting = "CPUs", .small_case = 0.55, .large_case = 0.20};
  }
  if (std::ranges::all_of(one.runs(), is_on_one_host) &&
      std::ranges::all_of(other.runs(), is_on_one_host)) {
    return {.setting = "GPUs of one host",
            .small_case = 0.04,
            .large_case = 0.04,
            .part_of_run = 0.02,
            .whole_run = 0.02};
  }
  // A network makes single sizes erratic, but leaves the median of a run nearly as steady.
  return {.setting = "GPUs of several hosts",
          .small_case = 0.35,
          .large_case = 0.15,
          .part_of_run = 0.05,
          .whole_run = 0.02};
}

}  // namespace collbench
