#include "collbench/results/ranking.hpp"

#include <fmt/format.h>

namespace collbench {
namespace {

template <typename Test>
const CaseRecord* fastest(std::span<const CaseRecord> results, Test test) {
  const CaseRecord* best = nullptr;
  for (const CaseRecord& result : results) {
    if (result.is_ok() && test(result) && (best == nullptr || result.time_us < best->time_us)) {
      best = &result;
    }
  }
  return best;
}

}  // namespace

std::optional<Speedup> speedup_of(const CaseRecord& one, const CaseRecord& over) {
  return speedup_of(RoundTimes{one.time_us, one.round_median_us},
                    RoundTimes{over.time_us, over.round_median_us});
}

void rank_results(std::span<CaseRecord> results) {
  auto order = mapped(results, [](CaseRecord& each) { return &each; });
  std::erase_if(order, std::not_fn(&CaseRecord::is_ok));
  std::ranges::stable_sort(order, {}, &CaseRecord::time_us);
  for (std::size_t place = 0; order.size() > 1 && place < order.size(); ++place) {
    CaseRecord& each = *order[place];
    each.metrics.set("place", place + 1);
    if (!each.metrics["extra_bytes"]) {
      each.metrics.set("extra_bytes", 0);
      each.metrics.set("copy_pct", 0);
    }
    if (const auto lead = speedup_of(*order.front(), each)) {
      each.metrics.set("ratio_to_best", lead->factor);
      each.within_noise_of_best = place > 0 && lead->interval && !lead->is_clear_gain();
    }
  }
}

Advice advice_from(std::span<const CaseRecord> finalists, const Search& search) {
  const auto plain = [&](const Strategy& strategy) {
    return fastest(finalists, [&](const CaseRecord& each) { return is_plain(each.id, strategy); });
  };
  const CaseRecord* const favourite =
      fastest(finalists, [&](const CaseRecord& each) { return each.number == search.favourite; });
  const CaseRecord* const rival = fastest(finalists, [&](const CaseRecord& each) {
    if (each.is_reference || favourite == nullptr) {
      return !each.is_reference;
    }
    const auto lead = speedup_of(each, *favourite);
    const bool is_simpler = launch_choices(each.id) < launch_choices(favourite->id);
    return lead && (lead->is_clear_gain() || (is_simpler && lead->factor >= 1));
  });
  const CaseRecord* bucketed = plain(kBucketed);
  if (bucketed == nullptr) {  // The user has fixed the streams or the graph.
    bucketed = fastest(finalists, [](const CaseRecord& each) { return each.id.number("bucket"); });
  }
  const CaseRecord* const baseline =
      fastest(finalists, [](const CaseRecord& each) { return is_baseline(each.id); });
  const CaseRecord* const best = rival == nullptr ? favourite : rival;
  return {best == nullptr || is_worth_advising(*best, baseline) ? best : baseline, baseline,
          bucketed, plain(kContiguous)};
}

bool is_worth_advising(const CaseRecord& result, const CaseRecord* baseline) {
  if (baseline == nullptr) {
    return true;
  }
  const auto gain = speedup_of(result, *baseline);
  return gain && gain->is_clear_gain();
}

std::optional<double> least_speedup(const Advice& advice, const Search& search) {
  if (!search.orders_launches || advice.pick == nullptr || advice.baseline == nullptr ||
      advice.pick == advice.baseline) {
    return std::nullopt;
  }
  const double rest_us = advice.baseline->time_us - advice.baseline->launch_us;
  return std::max(0.0, rest_us) / advice.pick->time_us;
}

std::string launch_flags(const CaseId& id) {
  std::string flags = id.kind == CaseKind::step && !is_trace(id) ? "--shard " : "--strategy ";
  flags += id.strategy == kTraceStrategy ? kEach.name : id.strategy;
  const auto add = [&](std::string_view flag, std::string_view value) {
    flags += value.empty() ? "" : fmt::format(" {} {}", flag, value);
  };
  add("--bucket-size", id.setting("bucket"));
  add("--pack-below", id.setting("pack_below"));
  add("--streams", value_of(id.settings, "streams"));
  for (const LibraryAxis& axis : kLibraryAxes) {
    add(fmt::format("--{}", axis.key), id.setting(axis.key));
  }
  return id.is_default("graph") ? flags : flags + " --graph";
}

TunedLaunch tuned_launch(const CaseRecord& result, const CaseRecord* baseline) {
  TunedLaunch launch{result.name, launch_flags(result.id)};
  if (const auto gain = baseline == nullptr ? std::nullopt : speedup_of(result, *baseline)) {
    launch.speedup = gain->factor;
    launch.interval = gain->interval;
    launch.within_noise = !gain->is_clear_gain() && !gain->is_clear_loss();
  }
  // A trace's buckets hold any calls and not only gradients, so they are no framework's setting.
  if (const auto bytes = result.id.number("bucket"); bytes && !is_trace(result.id)) {
    launch.bucket_cap_mb = static_cast<double>(*bytes) / (1U << 20U);
    launch.reduce_bucket_size = *bytes / info(parse_dtype(result.id.dtype)).bytes;
  }
  return launch;
}

TuningRecord tuning_record(std::span<const CaseRecord> finalists, const Search& search) {
  const Advice advice = advice_from(finalists, search);
  const auto launch = [&](const CaseRecord* result) {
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
