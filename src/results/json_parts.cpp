#include "collbench/results/json_parts.hpp"

#include <array>
#include <utility>

#include "collbench/results/link_map.hpp"
#include "collbench/results/metrics.hpp"
#include "collbench/results/model_totals.hpp"
#include "collbench/results/ranking.hpp"
#include "collbench/results/step_breakdown.hpp"
#include "collbench/results/stragglers.hpp"

namespace collbench {
namespace {

using Json = ResultNode;

Json list_with_nulls(const std::vector<std::optional<double>>& values) {
  Json list = Json::array();
  for (const std::optional<double>& value : values) {
    list.push_back(value ? Json(*value) : Json());
  }
  return list;
}

Json shares_as_json(const std::vector<StepShare>& shares) {
  Json list = Json::array();
  for (const StepShare& share : shares) {
    Json& entry = list.emplace_back(Json{{"phase", name_of(share.phase)}});
    if (share.call != nullptr) {
      entry.update({{"collective", describe(share.call->collective).name},
                    {"dtype", info(share.call->dtype).name},
                    {"size", share.call->size.largest()}});
    }
    entry.update({{"collectives", share.collectives},
                  {"bytes", share.bytes},
                  {"time_us", share.time_us},
                  {"copy_us", share.copy_us}});
    if (const auto bandwidth = share.bus_bandwidth()) {
      entry["busbw_GBps"] = *bandwidth;
    }
  }
  return list;
}

Json per_rank_of(const PerRank& per_rank, const RunInfo& info) {
  Json entry{{"verdict", straggler_verdict(per_rank, info)},
             {"stragglers", Json::array()},
             {"batches", per_rank.batches},
             {"clock_error_us", per_rank.clock_error_us}};
  for (const Straggler& each : per_rank.stragglers) {
    entry["stragglers"].push_back(each.rank);
  }
  for (const RankTimes& each : per_rank.ranks) {
    entry["ranks"].push_back({{"rank", each.rank},
                              {"median_us", each.median_us},
                              {"min_us", each.min_us},
                              {"max_us", each.max_us},
                              {"lateness_us", each.lateness_us},
                              {"late_pct", 100 * each.late_share}});
  }
  return entry;
}

Json choice_of(const CaseResult& result, const CaseResult* baseline) {
  Json choice{{"name", name_of(result.id)}, {"flags", launch_flags(result.id)}};
  if (const auto gain = baseline == nullptr
                            ? std::nullopt
                            : speedup_of(*result.measurement, *baseline->measurement)) {
    choice["speedup"] = gain->factor;
    if (gain->interval) {
      choice["speedup_low"] = gain->interval->low;
      choice["speedup_high"] = gain->interval->high;
    }
    choice["within_noise"] = !gain->is_clear_gain() && !gain->is_clear_loss();
  }
  if (result.id.bucket_bytes) {
    choice["bucket_cap_mb"] = framework_bucket(result.id).bucket_cap_mb;
    choice["reduce_bucket_size"] = framework_bucket(result.id).reduce_bucket_size;
  }
  return choice;
}

}  // namespace

void add_run_context(Json& context, const RunInfo& info) {
  context["collbench_version"] = info.version;
  context["backend"] = info.backend;
  context["backend_reason"] = info.backend_reason;
  context["timing"] = info.timing;
  for (const auto& entry : info.context) {
    context[entry.first] = entry.second;
  }
}

Json settings_of(const CaseId& id) {
  Json sizes = Json::array();
  for (const TensorSize& size : id.layout->sizes) {
    sizes.push_back(size.is_uneven() ? Json(size.shards()) : Json(size.largest()));
  }
  Json settings{{"collective", id.step ? kStepName : describe(id.collective).name},
                {"layout", {{"name", id.layout->name}, {"sizes", std::move(sizes)}}},
                {"dtype", id.dtype_name()},
                {"strategy", id.strategy},
                {"placement", name_of(id.placement)},
                {"ranks", id.ranks},
                {"streams", id.streams},
                {"graph", id.graph},
                {"alloc", name_of(id.allocation)},
                {"register", name_of(id.registration)},
                {"timing", name_of(id.pacing.method)},
                {"depth", id.pacing.depth},
                {"across_ranks", name_of(id.pacing.across)},
                {"bytes", id.bytes},
                {"calls", id.calls}};
  if (id.pacing.blocking != Blocking::none) {
    settings["blocking"] = id.pacing.blocking;
  }
  if (id.wire) {
    settings["wire_dtype"] = info(*id.wire).name;
  }
  if (id.bucket_bytes || id.pack_below) {
    settings[id.bucket_bytes ? "bucket_size" : "pack_below"] =
        id.bucket_bytes ? *id.bucket_bytes : *id.pack_below;
  }
  if (id.step) {
    settings.erase("placement");
  }
  if (const auto& part = id.layout->part_of_model) {
    settings.update({{"model", part->model}, {"units", part->units}});
  }
  if (describe(id.collective).reduces && id.strategy != kTraceStrategy) {
    settings["op"] = name_of(id.reduction);
  }
  if (describe(id.collective).rooted) {
    settings["root"] = id.root;
  }
  if (describe(id.collective).sharded) {
    settings["unaligned_tensors"] = id.unaligned_tensors;
  }
  return settings;
}

Json ranks_of(const RunInfo& info) {
  Json ranks = Json::array();
  for (const RankInfo& rank : info.ranks) {
    ranks.push_back({{"rank", ranks.size()}, {"host", rank.host}, {"device", rank.device}});
    if (!rank.device_id.empty()) {
      ranks.back()["device_id"] = rank.device_id;
    }
  }
  return ranks;
}

Json warnings_of(std::span<const Warning> timing_warnings) {
  Json warnings = Json::array();
  for (const Warning& warning : timing_warnings) {
    warnings.push_back({{"kind", warning.kind}, {"message", warning.message}});
  }
  return warnings;
}

Json case_of(const CaseResult& result, const RunInfo& info) {
  const char* const status = result.skipped ? "skipped" : "failed";
  Json entry{{"name", name_of(result.id)},
             {"repetition", result.repetition},
             {"status", result.measurement ? "ok" : status}};
  entry.update(settings_of(result.id));
  if (const auto& measurement = result.measurement) {
    entry["check"] = measurement->checked ? "passed" : "off";
    entry["samples_us"] = measurement->samples_us;
    if (!measurement->rank_median_us.empty()) {
      entry["rank_median_us"] = list_with_nulls(measurement->rank_median_us);
    }
    if (!measurement->group_median_us.empty()) {
      entry["group_median_us"] = measurement->group_median_us;
    }
    if (result.standing) {
      entry["round_median_us"] = measurement->round_median_us;
      entry["within_noise_of_best"] = result.standing->is_within_noise;
    }
    if (measurement->per_rank) {
      entry["per_rank"] = per_rank_of(*measurement->per_rank, info);
    }
    if (measurement->overlap) {
      entry["comm_samples_us"] = measurement->overlap->comm_samples_us;
      entry["compute_samples_us"] = measurement->overlap->compute_samples_us;
    }
    if (result.id.step) {
      entry["phases"] = shares_as_json(phases_of(result));
      entry["breakdown"] = shares_as_json(shares_by_size(result));
    }
    entry["warnings"] = warnings_of(result.timing_warnings);
    return entry;
  }
  entry["reason"] = result.failure.reason;
  if (const auto& shortage = result.failure.shortage) {
    entry["bytes_needed"] = shortage->needed;
    entry["bytes_available"] = shortage->available;
  }
  if (result.failure.wrong > 0) {
    entry["check"] = "failed";
    entry["wrong"] = result.failure.wrong;
  }
  return entry;
}

Json tuning_of(std::span<const CaseResult> finalists, const Search& search) {
  const Advice advice = advice_from(finalists, search);
  Json tuning{{"repetition", finalists.front().repetition}};
  for (const auto& role :
       {std::pair{"pick", advice.pick}, {"bucketed", advice.bucketed}, {"floor", advice.floor}}) {
    if (role.second != nullptr) {
      tuning[role.first] = choice_of(*role.second, advice.baseline);
    }
  }
  if (const auto least = least_speedup(advice, search)) {
    tuning["pick"]["speedup_at_least"] = *least;
  }
  Json& trials = tuning["trials"] = Json::array();
  for (const Trial& trial : search.trials) {
    Json& entry = trials.emplace_back(Json{{"name", name_of(trial.id)}, {"rounds", trial.rounds}});
    if (!trial.reason.empty()) {
      entry["reason"] = trial.reason;
    } else if (trial.repeats > 0) {
      entry.update({{"repeats", trial.repeats}, {"median_us", trial.median_us}});
    }
  }
  return tuning;
}

Json model_totals_of(const Run& run) {
  Json totals = Json::array();
  for (const ModelTotal& total : model_totals(run.results)) {
    totals.push_back({{"name", name_of(total.id)},
                      {"repetition", total.repetition},
                      {"units", total.units},
                      {"bytes", total.id.bytes},
                      {"time_us", total.time_us}});
    if (const auto bandwidth = bus_bandwidth(total.id, total.time_us)) {
      totals.back()["busbw_GBps"] = *bandwidth;
    }
  }
  return totals;
}

Json links_of(const Run& run) {
  constexpr std::array kKinds{"sends", "receives", "link", "host_latency", "link_latency"};
  const std::vector<LinkEnd>& ends = run.info.link_ends;
  const LinkMap map = link_map(run);
  Json links;
  for (std::size_t end = 0; end < ends.size(); ++end) {
    links["ranks"].push_back(ends[end].rank);
    links["names"].push_back(ends[end].name);
    links["bandwidth_GBps"].push_back(list_with_nulls(map.bandwidth[end]));
    links["latency_us"].push_back(list_with_nulls(map.latency_us[end]));
  }
  links["noisy"] = map.is_noisy;
  links["slow"] = Json::array();
  for (const SlowSpot& spot : find_slow_spots(map)) {
    Json& entry =
        links["slow"].emplace_back(Json{{"kind", kKinds.at(static_cast<std::size_t>(spot.kind))},
                                        {"rank", ends[spot.end].rank},
                                        {"ratio", spot.ratio},
                                        {"message", slow_spot_text(spot, ends)}});
    if (spot.peer) {
      entry["peer"] = ends[*spot.peer].rank;
    }
  }
  if (const auto uneven = find_unevenness(map)) {
    links["below_fastest"] = {{"links", uneven->links}, {"ratio", uneven->ratio}};
  }
  return links;
}

}  // namespace collbench
