#include "collbench/tools/analysis/predictor.hpp"

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"

namespace collbench {
namespace {

std::string sweeps_text(const Scaling& scaling) {
  const auto jobs = mapped(scaling.curves(), [](const Curve& curve) {
    return count_of(curve.ranks(), "rank") +
           (curve.nodes() ? " on " + count_of(*curve.nodes(), "node") : "");
  });
  const std::vector<CurvePoint>& points = scaling.curves().back().points();
  return fmt::format("{}; {} to {}", joined(jobs), short_bytes(points.front().bytes),
                     short_bytes(points.back().bytes));
}

void require_one_cluster(const Run& first, const Run& run) {
  const bool devices_differ = !run.info.ranks.empty() && !first.info.ranks.empty() &&
                              run.info.ranks.front().device != first.info.ranks.front().device;
  if (devices_differ || run.info.backend != first.info.backend) {
    throw InputError("{} and {} are from different {}; give the sweeps of one cluster",
                     quote(first.path), quote(run.path), devices_differ ? "devices" : "back ends");
  }
}

}  // namespace

Predictor::Predictor(const RunSet& runs, JobSize job, Borrowing borrowing)
    : sweeps_(std::make_shared<const std::vector<SweepSeries>>(sweeps_in(runs))),
      job_(job, *sweeps_),
      is_placed_(job.nodes || job.ranks_on_a_node),
      borrowing_(borrowing) {
  const Run* first = nullptr;
  for (const Run& run : runs.runs()) {
    if (run.is_predicted()) {
      throw InputError("{} is itself predicted; give measured or imported sweeps", quote(run.path));
    }
    if (run.cases.empty()) {
      continue;
    }
    first = first == nullptr ? &run : first;
    require_one_cluster(*first, run);
    if (const auto difference = tuning_note_ ? std::nullopt : tuning_difference(*first, run)) {
      tuning_note_ = "the sweeps were not run alike, which can pass for an effect of the ranks: " +
                     *difference;
    }
    on_gpus_ = run.info.backend == "nccl";
  }
  copy_rate_ = copy_rate_in(runs, *sweeps_, on_gpus_);
}

Predictor::SizedCall Predictor::call_of(std::span<const Operation> launch, int rank) {
  const Operation& first = launch.front();
  const Collective& collective = describe(first.collective);
  std::array<double, 2> bytes{};  // Received, and all others.
  for (const Operation& each : launch) {
    bytes.at(each.collective == CollectiveId::recv ? 0 : 1) +=
        static_cast<double>(each.whole_bytes(job_.ranks()));
  }
  // The busiest rank of a permutation has a single peer.
  const bool is_shift = collective.has_peer || (collective.takes_matrix && first.size.is_uneven() &&
                                                first.size.largest() == first.size.whole(0));
  const GroupShape shape =
      collective.has_peer ? job_.shape_between(rank, launch) : job_.shape_of(first.group);
  const bool is_whole_job = !collective.has_peer && shape.ranks == job_.ranks();
  const Latitude latitude = borrowing_ == Borrowing::allowed ? Latitude::kindred
                            : is_whole_job && !is_shift      ? Latitude::same_shape
                                                             : Latitude::any_shape;
  // An empty call costs at most what the smallest one does.
  return {{is_shift ? CollectiveId::sendrecv : first.collective, shape, ranks_on_a_node(),
           first.dtype, placement_in_a_step(first.collective), latitude, is_whole_job},
          std::max({1.0, bytes[0], bytes[1]})};
}

const std::vector<SweepMatch>& Predictor::matches_for(const WantedSweep& kind) {
  const auto [entry, is_new] = matches_.try_emplace(kind);
  if (is_new) {
    entry->second = match_sweeps(*sweeps_, kind, on_gpus_);
  }
  return entry->second;
}

// Of the nearest sweeps that reach the size, one that spans it is the best.
const SweepMatch* Predictor::best_match(const SizedCall& call) {
  const std::vector<SweepMatch>& matches = matches_for(call.kind);
  const SweepMatch* best = nullptr;
  for (const SweepMatch& match : matches) {
    if ((best != nullptr && match.distance != best->distance) ||
        std::get<1>(match.distance) > std::get<1>(matches.front().distance)) {
      break;
    }
    if (match.has_size(&Curve::covers, call.bytes)) {
      return &match;
    }
    best = best == nullptr && match.has_size(&Curve::reaches, call.bytes) ? &match : best;
  }
  return best;
}

MissingSweep Predictor::refusal_of(const SizedCall& call) {
  const std::vector<SweepMatch>& matches = matches_for(call.kind);
  if (matches.empty()) {
    const MissingSweep missing = missing_sweep(*sweeps_, call.kind);
    const bool may_be_one_node = !is_placed_ && borrowing_ == Borrowing::refused &&
                                 call.kind.shape.nodes > 1 &&
                                 std::ranges::none_of(*sweeps_, &SweepSeries::spans_nodes);
    return {
        fmt::format("{}{}", missing.what(),
                    may_be_one_node ? ", or give --nodes 1 if one node holds all the ranks" : ""),
        missing.command};
  }
  const SweepMatch& match = matches.front();
  const double bytes = call.bytes * match.size_ratio;
  const auto curves = match.scaling.nearest_curves();
  const Curve& too_short = curves.front().reaches(bytes) ? curves.back() : curves.front();
  return {
      fmt::format("the sweep of {} on {} ends at {}, before its bandwidth has levelled off, and "
                  "says too little of a call of {}; run it to that size with -e",
                  match.series->settings->collective, count_of(too_short.ranks(), "rank"),
                  short_bytes(too_short.points().back().bytes), short_bytes(bytes)),
      call.kind.command(call.bytes)};
}

void Predictor::record_use(const SweepMatch& match, const WantedSweep& kind) {
  const SweepSeries& series = *match.series;
  if (!use_.matches.emplace(kind, &series).second) {
    return;
  }
  pacing_ = series.pacing();
  add_once(use_.sources, fmt::format("{}: {}", series.name, sweeps_text(match.scaling)));
  if (series.has_launch_gaps()) {
    add_once(use_.notes,
             "a sweep timed each call on its own, so every predicted call includes a launch "
             "gap that a job may hide; sweep with --timing pipelined to leave it out");
  }
  if (series.settings->dtype != info(kind.dtype).name) {
    add_once(use_.notes, fmt::format("{} is taken to cost what {} of the same bytes does",
                                     info(kind.dtype).name, series.settings->dtype));
  }
  if (match.other_size_ratio != match.size_ratio) {
    add_once(use_.notes,
             fmt::format("the sendrecv sweep does not show whether a node's ranks share a NIC; "
                         "they are taken {}, and the range allows for both",
                         on_gpus_ ? "to have one each" : "to share one"));
  }
  if (match.is_derived() && kind.latitude != Latitude::any_collective) {
    add_once(use_.derived,
             kind.text() + (series.is_of(kind.collective)
                                ? ""
                                : fmt::format(" (from {})", series.settings->collective)));
  }
  if (match.is_derived() || match.scaling.extrapolates()) {
    add_once(use_.missing_sweeps, kind.command());
  }
}

Estimate Predictor::estimate_call(const SizedCall& call) {
  if (call.kind.shape.ranks == 1 && !call.kind.is_whole_job) {
    return {};
  }
  const SweepMatch* const match = best_match(call);
  if (match == nullptr) {
    throw refusal_of(call);
  }
  record_use(*match, call.kind);
  return match->estimate(call.bytes);
}

Estimate Predictor::estimate_rare_call(const SizedCall& rare) {
  SizedCall call = rare;
  call.kind.latitude = Latitude::any_collective;
  const SweepMatch* const match = best_match(call);
  // On a network that nothing has measured, even a few bytes may take most of the time.
  if (match == nullptr && call.kind.shape.nodes > 1) {
    throw refusal_of(rare);
  }
  if (use_.matches.emplace(call.kind, nullptr).second) {
    add_once(use_.notes,
             fmt::format(
                 "{} has no sweep that reaches its size, and under 1% of the step's bytes, so {}",
                 call.kind.text(),
                 match == nullptr
                     ? "it is left out"
                     : "it is timed from the sweep of " + match->series->settings->collective));
    add_once(use_.missing_sweeps, call.kind.command());
  }
  return match == nullptr ? Estimate{} : estimate_call(call);
}

Estimate Predictor::estimate(const Operation& call, Placement placement) {
  SizedCall sized = call_of({&call, 1}, 0);
  sized.kind.placement = placement;
  return estimate_call(sized);
}

Estimate Predictor::estimate_copies(std::span<const Operation> launch, Copies copies) {
  if (copies == Copies::none) {
    return {};
  }
  if (!std::exchange(use_.has_copies, true)) {
    use_.notes.push_back(copy_rate_.note());
    if (!copy_rate_.is_measured) {
      use_.missing_sweeps.emplace_back(kCopyCommand);
    }
  }
  return copy_rate_.estimate(launch, copies, job_.ranks());
}

std::vector<Estimate> Predictor::estimate_step(std::span<const CountedLaunch> launches) {
  constexpr double kRareShare = 0.01;
  const auto calls = mapped(
      launches, [&](const CountedLaunch& each) { return call_of(each.operations, each.rank); });
  std::map<std::pair<CollectiveId, GroupShape>, double> bytes_by_kind;
  double all_bytes = 0;
  for (std::size_t launch = 0; launch < launches.size(); ++launch) {
    const double bytes = launches[launch].times * calls[launch].bytes;
    bytes_by_kind[{calls[launch].kind.collective, calls[launch].kind.shape}] += bytes;
    all_bytes += bytes;
  }
  return mapped(numbers_below(launches.size()), [&](std::size_t launch) {
    const SizedCall& call = calls[launch];
    const bool is_rare =
        bytes_by_kind[{call.kind.collective, call.kind.shape}] < kRareShare * all_bytes;
    Estimate estimate = is_rare && call.kind.shape.ranks > 1 && best_match(call) == nullptr
                            ? estimate_rare_call(call)
                            : estimate_call(call);
    estimate.add(estimate_copies(launches[launch].operations, launches[launch].copies));
    return estimate;
  });
}

std::vector<std::string> Predictor::notes() const {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> notes = present_in(std::array{tuning_note_});
  if (use_.sources.size() > kMostNamed) {
    notes.push_back(fmt::format("from {} of the results' sweeps", use_.sources.size()));
  } else {
    append(notes, mapped(use_.sources, [](const auto& each) { return "from the sweeps " + each; }));
  }
  append(notes, use_.notes);
  if (!use_.derived.empty()) {
    notes.push_back(
        "these have no sweep of their own, and are derived from others with a wider range: " +
        first_few(use_.derived, kMostNamed));
  }
  return notes;
}

}  // namespace collbench
