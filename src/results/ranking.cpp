#include "collbench/results/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collbench/core/workload/sizes.hpp"

namespace collbench {
namespace {

double latency_of(const CaseResult& result) {
  return median(result.measurement->samples_us);
}

// What a user must set to launch it this way.
int settings_count(const CaseId& id) {
  if (id.step) {
    return id.bucket_bytes ? 1 : 0;
  }
  return (id.strategy == kGrouped.name ? 0 : 1) + (id.streams > 1 ? 1 : 0) + (id.graph ? 1 : 0);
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
  // The factor is that of the two latencies as they are reported, so it can fall outside.
  if (speedup.interval) {
    speedup.interval = {std::min(speedup.interval->low, speedup.factor),
                        std::max(speedup.interval->high, speedup.factor)};
  }
  return speedup;
}

void rank_results(std::span<CaseResult> results) {
  if (std::ranges::count_if(results,
                            [](const auto& each) { return each.measurement.has_value(); }) < 2) {
    return;
  }
  std::vector<std::pair<double, CaseResult*>> order;
  for (CaseResult& result : results) {
    if (result.measurement) {
      order.emplace_back(latency_of(result), &result);
    }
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

std::vector<const CaseResult*> by_place(std::span<const CaseResult> results) {
  std::vector<const CaseResult*> ranked;
  for (const CaseResult& result : results) {
    if (result.standing) {
      ranked.push_back(&result);
    }
  }
  std::ranges::sort(ranked, {}, [](const CaseResult* each) { return each->standing->place; });
  return ranked;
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
    const bool is_simpler = settings_count(each.id) < settings_count(favourite->id);
    return lead && (lead->is_clear_gain() || (is_simpler && lead->factor >= 1));
  });
  const CaseResult* bucketed = plain(kBucketed);
  if (bucketed == nullptr) {  // The user has fixed the streams or the graph.
    bucketed = fastest(finalists, [](const CaseResult& each) { return each.id.bucket_bytes; });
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

TuningTerms tuning_terms(const CaseId& id) {
  if (id.step) {
    return {"--shard", "DDP's default",
            "the model fits in one bucket, so any larger size is the same"};
  }
  return {"--strategy", kGrouped.name,
          "the layout fits in one bucket, so any larger size is the same, and so is flat"};
}

std::string launch_flags(const CaseId& id) {
  std::string flags = fmt::format("{} {}", tuning_terms(id).flag, id.strategy);
  flags += id.bucket_bytes ? fmt::format(" --bucket-size {}", format_bytes(*id.bucket_bytes)) : "";
  flags += id.pack_below ? fmt::format(" --pack-below {}", format_bytes(*id.pack_below)) : "";
  flags += id.streams > 1 ? fmt::format(" --streams {}", id.streams) : "";
  return id.graph ? flags + " --graph" : flags;
}

FrameworkBucket framework_bucket(const CaseId& bucketed) {
  const std::uint64_t bytes = bucketed.bucket_bytes.value();
  return {static_cast<double>(bytes) / (1U << 20U), bytes / info(bucketed.dtype).bytes};
}

}  // namespace collbench
