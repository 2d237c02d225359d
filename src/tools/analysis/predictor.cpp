#include "collbench/tools/analysis/predictor.hpp"

#include <fmt/ranges.h>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"

namespace collbench {
namespace {

// Cases that differ only in their sizes and ranks.
struct SweepSeries {
  std::string name;
  const CaseId* settings = nullptr;
  // By ranks and nodes, then by bytes: the launches.
  std::map<std::pair<int, std::optional<int>>, std::map<double, CaseLaunches>> jobs;

  bool has_a_curve() const {
    return std::ranges::any_of(
        jobs, [](const auto& job) { return job.second.size() >= Curve::kFewestPoints; });
  }

  std::vector<Curve> curves() const {
    std::vector<Curve> curves;
    for (const auto& job : jobs) {
      std::vector<CurvePoint> points;
      for (const auto& size : job.second) {
        const double time = size.second.time_us();
        const Interval spread = size.second.spread().value_or(Interval{time, time});
        points.push_back({size.first, {time, spread.low, spread.high}});
      }
      if (points.size() >= Curve::kFewestPoints) {
        curves.emplace_back(job.first.first, job.first.second, std::move(points));
      }
    }
    return curves;
  }
};

// One plain call: no copies, no compute, no other traffic.
bool is_sweep_point(const CaseRecord& each) {
  constexpr auto kOtherWork =
      std::to_array<std::string_view>({"wire", "alloc", "overlap", "share_gpu", "groups", "agg"});
  const bool has_hot_ranks = each.id.collective == describe(CollectiveId::alltoallv).name &&
                             std::ranges::any_of(each.id.layout->sizes, &TensorSize::is_uneven);
  return !has_hot_ranks && each.metrics["tensors"] == 1 && each.bytes() >= 1 && each.time_us > 0 &&
         each.metrics["copy_pct"].value_or(0) == 0 &&
         std::ranges::all_of(kOtherWork, [&](auto key) { return each.id.is_default(key); });
}

std::vector<SweepSeries> series_of(const RunSet& runs, std::string_view collective) {
  std::map<std::string, SweepSeries> by_name;
  for (const CaseLaunches& launches : runs.cases()) {
    for (const CaseRecord* const each : launches.measured) {
      if (each->id.collective == collective && is_sweep_point(*each)) {
        const std::string name = name_of(each->id, {"layout", "ranks", "depth"});
        SweepSeries& series = by_name.try_emplace(name, SweepSeries{name, &each->id}).first->second;
        auto& measured = series.jobs[{each->id.ranks, each->nodes}][each->bytes()].measured;
        measured.insert(std::ranges::upper_bound(measured, each->time_us, {}, &CaseRecord::time_us),
                        each);
      }
    }
  }
  return filtered(mapped(by_name, [](auto& named) { return named.second; }),
                  &SweepSeries::has_a_curve);
}

std::string sweeps_text(const Scaling& scaling) {
  const auto jobs = mapped(scaling.curves(), [](const Curve& curve) {
    return count_of(curve.ranks(), "rank") +
           (curve.nodes() ? " on " + count_of(*curve.nodes(), "node") : "");
  });
  const std::vector<CurvePoint>& points = scaling.curves().back().points();
  return fmt::format("{}; {} to {}", fmt::join(jobs, ", "), short_bytes(points.front().bytes),
                     short_bytes(points.back().bytes));
}

Pacing pacing_of(const CaseId& id) {
  using enum TimingMethod;
  constexpr std::array kMethods{pipelined, nccl_tests, osu};
  const auto* const found = std::ranges::find(kMethods, id.setting("timing"),
                                              [](TimingMethod method) { return name_of(method); });
  return usual_pacing(found == kMethods.end() ? isolated : *found);
}

// A call that is timed on its own waits for its launch. In a job, the call before it hides that.
bool has_launch_gaps(const CaseId& id) {
  return pacing_of(id).depth == 1 || !id.is_default("blocking");
}

// Counts settings such as another operation. The timing method and its depth do not count, but
// `across` does: the fastest rank's time is not the job's.
std::ptrdiff_t unusual_settings(const CaseId& id) {
  return std::ranges::count_if(id.settings, [](const auto& setting) {
    return setting.first != "timing" && setting.first != "depth";
  });
}

}  // namespace

Predictor::Predictor(const RunSet& runs, JobSize job) : runs_(runs), job_(job) {
  const Run* first = nullptr;
  for (const Run& run : runs.runs()) {
    if (run.is_predicted()) {
      throw InputError("{} is itself predicted; give measured or imported sweeps", quote(run.path));
    }
    if (run.cases.empty()) {
      continue;
    }
    first = first == nullptr ? &run : first;
    const bool devices_differ = !run.info.ranks.empty() && !first->info.ranks.empty() &&
                                run.info.ranks.front().device != first->info.ranks.front().device;
    if (devices_differ || run.info.backend != first->info.backend) {
      throw InputError("{} and {} are from different {}; give the sweeps of one cluster",
                       quote(first->path), quote(run.path),
                       devices_differ ? "devices" : "back ends");
    }
    if (const auto difference = notes_.empty() ? tuning_difference(*first, run) : std::nullopt) {
      notes_.push_back(fmt::format(
          "the sweeps were not run alike, which can pass for an effect of the ranks: {}",
          *difference));
    }
  }
}

std::vector<Predictor::Sweeps> Predictor::sweeps_for(const Operation& call,
                                                     Placement placement) const {
  const std::string_view collective = describe(call.collective).name;
  std::vector<SweepSeries> candidates = series_of(runs_, collective);
  if (candidates.empty()) {
    throw InputError(
        "the results have no sweep of {0}, which takes {1} sizes or more of one "
        "tensor; run bench_{0} -b 1K -e 1G -f 2 --timing pipelined "
        "--benchmark_out=FILE, or import a log of it",
        collective, Curve::kFewestPoints);
  }
  std::ranges::stable_sort(candidates, {}, [&](const SweepSeries& series) {
    const CaseId& id = *series.settings;
    return std::tuple(unusual_settings(id), has_launch_gaps(id), id.dtype != info(call.dtype).name,
                      id.placement != name_of(placement), -std::ssize(series.jobs));
  });
  std::vector<Sweeps> suitable;
  std::string first_refusal;
  for (const SweepSeries& series : candidates) {
    if (!suitable.empty() &&
        unusual_settings(*series.settings) > unusual_settings(*suitable.front().settings)) {
      break;
    }
    try {
      suitable.push_back({series.name, series.settings, {call.collective, series.curves(), job_}});
    } catch (const InputError& refusal) {
      first_refusal = first_refusal.empty() ? refusal.what() : first_refusal;
    }
  }
  if (suitable.empty()) {
    throw InputError("cannot predict {} on {}: {}", collective, count_of(job_.ranks, "rank"),
                     first_refusal);
  }
  return suitable;
}

void Predictor::record_use(Sweeps& sweeps, DType dtype) {
  if (!std::exchange(sweeps.is_used, true)) {
    notes_.push_back(
        fmt::format("from the sweeps {}: {}", sweeps.name, sweeps_text(sweeps.scaling)));
    if (has_launch_gaps(*sweeps.settings)) {
      notes_.emplace_back(
          "those sweeps timed each call on its own, so every predicted call includes a launch gap "
          "that a job may hide; sweep with --timing pipelined to leave it out");
    }
    if (sweeps.settings->dtype != info(dtype).name) {
      notes_.push_back(fmt::format("{} is taken to cost what {} of the same bytes does",
                                   info(dtype).name, sweeps.settings->dtype));
    }
  }
  pacing_ = pacing_of(*sweeps.settings);
  nodes_ = sweeps.scaling.nodes();
}

Estimate Predictor::estimate(const Operation& call, Placement placement) {
  std::vector<Sweeps>& suitable = suitable_[{call.collective, call.dtype, placement}];
  if (suitable.empty()) {
    suitable = sweeps_for(call, placement);
  }
  // An empty call costs at most what the smallest one does.
  const double bytes = std::max(1.0, static_cast<double>(call.whole_bytes(job_.ranks)));
  for (const auto holds : {&Curve::covers, &Curve::reaches}) {
    for (Sweeps& sweeps : suitable) {
      if (std::ranges::all_of(sweeps.scaling.nearest_curves(),
                              [&](const Curve& curve) { return (curve.*holds)(bytes); })) {
        record_use(sweeps, call.dtype);
        return sweeps.scaling.estimate(bytes);
      }
    }
  }
  const auto curves = suitable.front().scaling.nearest_curves();
  const Curve& too_short = curves.front().reaches(bytes) ? curves.back() : curves.front();
  throw InputError(
      "the sweep of {} on {} ends at {}, before its bandwidth has levelled off, and "
      "says too little of a call of {}; run it to that size with -e",
      describe(call.collective).name, count_of(too_short.ranks(), "rank"),
      short_bytes(too_short.points().back().bytes), short_bytes(bytes));
}

}  // namespace collbench
