// A collective's bus bandwidth on the most ranks, beside that on the fewest.
#include <fmt/format.h>

#include "collbench/results/figure.hpp"
#include "collbench/tools/analysis/noise.hpp"
#include "collbench/tools/report/findings.hpp"

namespace collbench {
namespace {

struct ScalePoint {
  const ReportRun* run;
  const CaseLaunches* launches;
  const Run* launch;  // The one that has the typical time.

  const CaseId& id() const { return launches->typical().id; }
  int ranks() const { return id().ranks; }
  double bytes() const { return launches->typical().bytes(); }
  double bandwidth() const { return launches->bus_bandwidth().value_or(0); }
  // The back end keeps predicted, GPU and CPU times apart.
  std::string family() const { return fmt::format("{}/{}", launch->info.backend, id().collective); }
  // What two points must share to be compared. A log's number of iterations is its depth.
  std::string workload() const {
    return fmt::format("{}/{}/{}", name_of(id(), {"layout", "ranks", "job_ranks", "depth"}),
                       bytes(), launches->typical().metrics["tensors"].value_or(0));
  }
};

using ScalePoints = std::vector<ScalePoint>;

ScalePoints scale_points(const ReportRun& run) {
  std::unordered_map<const CaseRecord*, const Run*> owners;
  for (const Run& launch : run.set->runs()) {
    for (const CaseRecord& each : launch.cases) {
      owners[&each] = &launch;
    }
  }
  ScalePoints points;
  for (const CaseLaunches& each : run.set->cases()) {
    if (!each.measured.empty() && each.typical().id.kind == CaseKind::batch &&
        each.typical().id.ranks > 1 && each.bus_bandwidth() > 0) {
      points.push_back({&run, &each, owners.at(&each.typical())});
    }
  }
  return points;
}

// The largest size comes first, and the fastest case within a size.
ScalePoints points_on(int ranks, const ScalePoints& points) {
  ScalePoints kept =
      filtered(points, [&](const ScalePoint& each) { return each.ranks() == ranks; });
  std::ranges::stable_sort(kept, std::greater(), [](const ScalePoint& each) {
    return std::pair(each.bytes(), each.bandwidth());
  });
  return kept;
}

std::string scale_text(const ScalePoint& most, const ScalePoint& fewest) {
  const auto place = [&](const ScalePoint& each) {
    return fmt::format("{} ranks{}{}", each.ranks(),
                       is_on_one_host(*each.launch) ? " of one host" : "",
                       most.run == fewest.run ? "" : fmt::format(" ({})", each.run->label));
  };
  const std::string text = fmt::format(
      "At the largest scale, {}, {} {} a bus bandwidth of {} GB/s at {}.", place(most),
      most.id().collective, most.launch->is_predicted() ? "is predicted to reach" : "reaches",
      figure(most.bandwidth()), short_bytes(most.bytes(), false));
  if (most.workload() == fewest.workload()) {
    return fmt::format("{} That is {:.0f}% of the {} GB/s on {}.", text,
                       100 * most.bandwidth() / fewest.bandwidth(), figure(fewest.bandwidth()),
                       place(fewest));
  }
  return fmt::format("{} No like case ran on {}, which reach {} GB/s at {}.", text, place(fewest),
                     figure(fewest.bandwidth()), short_bytes(fewest.bytes(), false));
}

// False if the points are all on one number of ranks.
bool add_scale_finding(const ScalePoints& points, Findings& findings) {
  const auto range = std::ranges::minmax(mapped(points, &ScalePoint::ranks));
  if (range.min == range.max) {
    return false;
  }
  const ScalePoints most = points_on(range.max, points);
  const ScalePoints fewest = points_on(range.min, points);
  std::unordered_map<std::string, const ScalePoint*> by_workload;
  for (const ScalePoint& each : fewest) {
    by_workload.try_emplace(each.workload(), &each);
  }
  const auto shared = std::ranges::find_if(
      most, [&](const ScalePoint& each) { return by_workload.contains(each.workload()); });
  const ScalePoint& top = shared == most.end() ? most.front() : *shared;
  const ScalePoint& base = shared == most.end() ? fewest.front() : *by_workload[top.workload()];
  findings.add(Topic::result, top.run == base.run ? top.run : nullptr, scale_text(top, base));
  return true;
}

}  // namespace

void find_largest_scales(ReportRuns runs, Findings& findings) {
  // A run with several numbers of ranks is compared with itself, and the others with each other.
  ScalePoints others;
  for (const ReportRun& run : runs) {
    for (const ScalePoints& points : grouped_by(scale_points(run), &ScalePoint::family)) {
      if (!add_scale_finding(points, findings)) {
        append(others, points);
      }
    }
  }
  for (const ScalePoints& points : grouped_by(others, &ScalePoint::family)) {
    add_scale_finding(points, findings);
  }
}

}  // namespace collbench
