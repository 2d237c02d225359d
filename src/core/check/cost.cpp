#include "collbench/core/check/cost.hpp"

#include "collbench/base/lists.hpp"
#include "collbench/results/figure.hpp"

namespace collbench {

std::string cost_of_faults(const ClusterCheck& check, std::string_view step, double bus_bytes,
                           std::optional<double> whole, std::optional<double> sound) {
  if (!whole) {
    return fmt::format("unknown for {}, since the all-reduce of the whole job gave no time", step);
  }
  const auto seconds = [&](double rate) { return bus_bytes / rate / 1e9; };
  const std::string now =
      fmt::format("by estimate, the collectives of a step of {} take {} s at this job's {} GB/s",
                  step, figure(seconds(*whole)), figure(whole));
  const auto ratios = present_in(check.findings, [](const CheckFinding& each) {
    return each.severity == Severity::warning ? std::nullopt : each.ratio;
  });
  if (!sound && ratios.empty()) {
    return now + ", and no fault was found that lowers that rate";
  }
  // A ring runs at the pace of its slowest link, but that link may not be the faulty one.
  const double rate = sound ? *sound : *whole / std::ranges::min(ratios);
  if (rate <= *whole) {
    return now + ", which is no faster without the excluded hosts";
  }
  return fmt::format(
      "{}, and {} s at the {} GB/s {}: {}{} s more a step, less what compute hides", now,
      figure(seconds(rate)), figure(rate),
      sound ? "measured without the excluded hosts" : "that mending the worst fault could give",
      sound ? "" : "up to ", figure(seconds(*whole) - seconds(rate)));
}

}  // namespace collbench
