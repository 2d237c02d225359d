#include "collbench/tools/analysis/sweeps.hpp"

namespace collbench {
namespace {

// One plain call: no copies and no compute.
bool is_sweep_point(const CaseRecord& each) {
  constexpr auto kOtherWork =
      std::to_array<std::string_view>({"wire", "alloc", "overlap", "share_gpu", "agg"});
  const bool has_hot_ranks = each.id.collective == describe(CollectiveId::alltoallv).name &&
                             std::ranges::any_of(each.id.layout->sizes, &TensorSize::is_uneven);
  return each.is_ok() && each.id.kind == CaseKind::batch && !has_hot_ranks &&
         each.metrics["tensors"] == 1 && each.bytes() >= 1 && each.time_us > 0 &&
         each.metrics["copy_pct"].value_or(0) == 0 &&
         std::ranges::all_of(kOtherWork, [&](auto key) { return each.id.is_default(key); });
}

struct Occupancy {
  std::optional<int> nodes;  // Of one group.
  int on_a_node = 0;
  int busy_on_a_node = 0;
};

// Of a run that lists its groups and the hosts of their ranks.
Occupancy listed_occupancy(const RunInfo& info) {
  std::map<std::string_view, int> first;
  std::map<std::string_view, int> all;
  for (const std::vector<int>& group : info.partition->groups) {
    for (const int rank : group) {
      if (rank >= std::ssize(info.ranks)) {
        return {};
      }
      ++all[info.ranks[static_cast<std::size_t>(rank)].host];
    }
    first = first.empty() ? all : first;
  }
  const auto most = [](const auto& ranks_by_host) {
    return std::ranges::max(mapped(ranks_by_host, [](const auto& host) { return host.second; }));
  };
  return first.empty() ? Occupancy{}
                       : Occupancy{static_cast<int>(first.size()), most(first), most(all)};
}

// A split log keeps the nodes of only one group. The other groups are taken to be on those nodes
// too, as far as they fit on the usual eight GPUs.
Occupancy occupancy_on(int nodes, const CaseId& id) {
  constexpr std::uint64_t kUsualGpus = 8;
  const int own = divided_up(id.ranks, nodes);
  const std::uint64_t job = nodes > 1 ? id.number("job_ranks").value_or(0) : 0;
  const auto all = static_cast<int>(std::min(kUsualGpus, job / static_cast<std::uint64_t>(nodes)));
  return {nodes, own, std::max(own, all)};
}

Curve curve_of(int ranks, std::optional<int> nodes, const std::map<double, CaseLaunches>& sizes) {
  return {ranks, nodes, mapped(sizes, [](const auto& size) {
            const double time = size.second.time_us();
            const Interval spread = size.second.spread().value_or(Interval{time, time});
            return CurvePoint{size.first, {time, spread.low, spread.high}};
          })};
}

struct SeriesPoints {
  SweepSeries series;
  // By ranks and nodes, then by bytes: the launches.
  std::map<std::pair<int, std::optional<int>>, std::map<double, CaseLaunches>> jobs;
};

}  // namespace

Pacing SweepSeries::pacing() const {
  using enum TimingMethod;
  constexpr std::array kMethods{pipelined, nccl_tests, osu};
  const auto* const found = std::ranges::find(kMethods, settings->setting("timing"),
                                              [](TimingMethod method) { return name_of(method); });
  return usual_pacing(found == kMethods.end() ? isolated : *found);
}

bool SweepSeries::has_launch_gaps() const {
  return pacing().depth == 1 || !settings->is_default("blocking");
}

std::vector<SweepSeries> sweeps_in(const RunSet& runs) {
  std::map<std::tuple<std::string, int, int>, SeriesPoints> found;
  for (const Run& run : runs.runs()) {
    const Occupancy listed = listed_occupancy(run.info);
    for (const CaseRecord& each : run.cases) {
      if (!is_sweep_point(each)) {
        continue;
      }
      const Occupancy place = each.nodes                     ? occupancy_on(*each.nodes, each.id)
                              : each.id.is_default("groups") ? Occupancy{}
                                                             : listed;
      const std::string name = name_of(each.id, {"layout", "ranks", "depth", "job_ranks"});
      // Inside one node, all rank counts form one series. So that no other count is predicted from
      // a single rank, which communicates nothing, that has a series to itself.
      const auto key = place.nodes == 1 ? std::tuple(name, -1, each.id.ranks == 1 ? 1 : 0)
                                        : std::tuple(name, place.on_a_node, place.busy_on_a_node);
      SeriesPoints& points = found.try_emplace(key, SeriesPoints{{name, &each.id}}).first->second;
      points.series.on_a_node = std::max(points.series.on_a_node, place.on_a_node);
      points.series.busy_on_a_node = std::max(points.series.busy_on_a_node, place.busy_on_a_node);
      auto& measured = points.jobs[{each.id.ranks, place.nodes}][each.bytes()].measured;
      measured.insert(std::ranges::upper_bound(measured, each.time_us, {}, &CaseRecord::time_us),
                      &each);
    }
  }
  std::vector<SweepSeries> all;
  for (auto& [key, points] : found) {
    std::vector<Curve>& curves = points.series.curves;
    for (const auto& [job, sizes] : points.jobs) {
      if (sizes.size() >= Curve::kFewestPoints &&
          (curves.empty() || curves.back().ranks() < job.first)) {
        curves.push_back(curve_of(job.first, job.second, sizes));
      }
    }
    if (!curves.empty()) {
      all.push_back(std::move(points.series));
    }
  }
  return all;
}

}  // namespace collbench
