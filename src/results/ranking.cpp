#include "collbench/results/ranking.hpp"

#include <fmt/format.h>

namespace collbench {
namespace {

double latency_of(const CaseResult& result) {
  return median(result.measurement->samples_us);
}

template <typename Test>
const CaseResult* fastest(std::span<const CaseResult> results, Test test) {
  const CaseResult* best = nullptr;
  for (const CaseResult& result : results) {
    if (result.measurement && test(result) &&
        (best == nullptr || latency_of(result) < latency_of(*best))) {
      best = &result;
    }
  }
  return best;
}

}  // namespace

std::optional<Speedup> speedup_of(const Measurement& one, const Measurement& over) {
  const std::vector<double>& rounds = one.round_median_us;
  if (rounds.size() != over.round_median_us.size() || std::ranges::min(rounds) <= 0) {
    return std::nullopt;
  }
  std::vector<double> ratios(rounds.size());
  std::ranges::transform(over.round_median_us, rounds, ratios.begin(), std::divides{});
  Speedup speedup{median(over.samples_us) / median(one.samples_us), summarize(ratios).interval};
  // The factor comes from the two reported medians and not from the rounds' ratios, so the interval
  // may have to grow to hold it.
  if (speedup.interval) {
    speedup.interval = {std::min(speedup.interval->low, speedup.factor),
                        std::max(speedup.interval->high, speedup.factor)};
  }
  return speedup;
}

void rank_results(std::span<CaseResult> results) {
  std::vector<std::pair<double, CaseResult*>> order;
  for (CaseResult& result : results) {
    if (result.measurement) {
      order.emplace_back(latency_of(result), &result);
    }
  }
  if (order.size() < 2) {
    return;
  }
  std::ranges::sort(order);
  const Measurement& best = *order.front().second->measurement;
  for (std::size_t place = 0; place < order.size(); ++place) {
    Standing& standing = order[place].second->standing.emplace(Standing{.place = place + 1});
    if (const auto lead = speedup_of(best, *order[place].second->measurement)) {
      standing.ratio_to_best = lead->factor;
      standing.is_within_noise = place > 0 && lead->interval && !lead->is_clear_gain();
    }
  }
}

Advice advice_from(std::span<const CaseResult> finalists, const Search& search) {
  const auto plain = [&](const Strategy& strategy) {
    return fastest(finalists, [&](const CaseResult& each) { return is_plain(each.id, strategy); });
  };
  const CaseResult* const favourite =
      fastest(finalists, [&](const CaseResult& each) { return each.number == search.favourite; });
  const CaseResult* const rival = fastest(finalists, [&](const CaseResult& each) {
    if (each.is_reference || favourite == nullptr) {
      return !each.is_reference;
    }
    const auto lead = speedup_of(*each.measurement, *favourite->measurement);
    const bool is_simpler = launch_choices(each.id) < launch_choices(favourite->id);
    return lead && (lead->is_clear_gain() || (is_simpler && lead->factor >= 1));
  });
  const CaseResult* bucketed = plain(kBucketed);
  if (bucketed == nullptr) {  // The user has fixed the streams or the graph.
    bucketed = fastest(finalists, [](const CaseResult& each) { return each.id.number("bucket"); });
  }
  const CaseResult* const baseline =
      fastest(finalists, [](const CaseResult& each) { return is_baseline(each.id); });
  const CaseResult* const best = rival == nullptr ? favourite : rival;
  return {best == nullptr || is_worth_advising(*best, baseline) ? best : baseline, baseline,
          bucketed, plain(kContiguous)};
}

bool is_worth_advising(const CaseResult& result, const CaseResult* baseline) {
  if (baseline == nullptr) {
    return true;
  }
  const auto gain = speedup_of(*result.measurement, *baseline->measurement);
  return gain && gain->is_clear_gain();
}

std::optional<double> least_speedup(const Advice& advice, const Search& search) {
  if (!search.orders_launches || advice.pick == nullptr || advice.baseline == nullptr ||
      advice.pick == advice.baseline) {
    return std::nullopt;
  }
  const double rest_us = latency_of(*advice.baseline) - advice.baseline->measurement->launch_us;
  return std::max(0.0, rest_us) / latency_of(*advice.pick);
}

std::string launch_flags(const CaseId& id) {
  std::string flags = (id.kind == CaseKind::step ? "--shard " : "--strategy ") + id.strategy;
  const auto add = [&](std::string_view flag, std::string_view value) {
    flags += value.empty() ? "" : fmt::format(" {} {}", flag, value);
  };
  add("--bucket-size", id.setting("bucket"));
  add("--pack-below", id.setting("pack_below"));
  add("--streams", value_of(id.settings, "streams"));
  return id.is_default("graph") ? flags : flags + " --graph";
}

TunedLaunch tuned_launch(const CaseResult& result, const CaseResult* baseline) {
  TunedLaunch launch{name_of(result.id), launch_flags(result.id)};
  if (const auto gain = baseline == nullptr
                            ? std::nullopt
                            : speedup_of(*result.measurement, *baseline->measurement)) {
    launch.speedup = gain->factor;
    launch.interval = gain->interval;
    launch.within_noise = !gain->is_clear_gain() && !gain->is_clear_loss();
  }
  if (const auto bytes = result.id.number("bucket")) {
    launch.bucket_cap_mb = static_cast<double>(*bytes) / (1U << 20U);
    launch.reduce_bucket_size = *bytes / info(parse_dtype(result.id.dtype)).bytes;
  }
  return launch;
}

TuningRecord tuning_record(std::span<const CaseResult> finalists, const Search& search) {
  const Advice advice = advice_from(finalists, search);
  const auto launch = [&](const CaseResult* result) {
    return result == nullptr ? std::nullopt : std::optional(tuned_launch(*result, advice.baseline));
  };
  TuningRecord tuning{finalists.front().repetition, launch(advice.pick), launch(advice.bucketed),
                      launch(advice.floor), search.trials};
  if (tuning.pick) {
    tuning.pick->speedup_at_least = least_speedup(advice, search);
  }
  return tuning;
}

}  // namespace collbench
