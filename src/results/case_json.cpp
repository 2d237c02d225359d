#include "collbench/results/case_json.hpp"

#include "collbench/results/result_json.hpp"

namespace collbench {
namespace {

void write_axes(JsonWriter& json, const CaseId& id) {
  // The first release timed a link as a broadcast from rank 0, and scripts may filter on that.
  const bool is_link = id.kind == CaseKind::link;
  json.field("kind", kKindNames.at(static_cast<std::size_t>(id.kind)));
  json.field("collective", is_link ? "broadcast" : id.collective);
  json.field("layout", [&] {
    json.field("name", id.layout->name);
    json.field("sizes", id.layout->sizes);
  });
  json.field("dtype", id.dtype);
  json.field("strategy", id.strategy);
  json.field_if_any("placement", id.placement);
  json.field("ranks", id.ranks);
  json.field("settings", [&] {
    for (const auto& setting : id.settings) {
      json.field(setting.first, setting.second);
    }
  });
  // For scripts, most settings also have a typed field that includes the default.
  json.field("streams", id.number("streams"));
  json.field("graph", !id.is_default("graph"));
  json.field("alloc", id.setting("alloc"));
  json.field("register", id.setting("register"));
  json.field("timing", id.setting("timing"));
  json.field("depth", id.number("depth"));
  json.field("across_ranks", id.setting("across"));
  json.field("blocking", id.number("blocking"));
  json.field_if_any("wire_dtype", id.setting("wire"));
  json.field("bucket_size", id.number("bucket"));
  json.field("pack_below", id.number("pack_below"));
  json.field_if_any("op", id.setting("op"));
  json.field("root", is_link ? 0 : id.number("root"));
  json.field("bytes", id.bytes);
  if (const auto& part = id.layout->part_of_model) {
    json.field("model", part->model);
    json.field("units", part->units);
  }
}

void write_shares(JsonWriter& json, std::string_view key, const std::vector<StepShare>& shares) {
  if (shares.empty()) {
    return;
  }
  json.objects(key, shares, [&](const StepShare& share) {
    json.field_if_any("phase", share.phase);
    json.field_if_any("group", share.group);
    json.field_if_any("collective", share.collective);
    json.field_if_any("dtype", share.dtype);
    json.field_if(!share.collective.empty(), "size", share.size);
    json.field("collectives", share.calls);
    json.field("bytes", share.bytes);
    json.field("time_us", share.time_us);
    json.field("copy_us", share.copy_us);
    json.field("busbw_GBps", share.bus_bandwidth());
    json.field_if(share.hosts > 0, "hosts", share.hosts);
    json.field_if(share.hosts > 0, "crosses_hosts", share.hosts > 1);
  });
}

void write_per_rank(JsonWriter& json, const PerRank& per_rank) {
  json.field("verdict", per_rank.verdict);
  json.field("stragglers", mapped(per_rank.stragglers, &Straggler::rank));
  json.field("batches", per_rank.batches);
  json.field("clock_error_us", per_rank.clock_error_us);
  json.objects("ranks", per_rank.ranks, [&](const RankTimes& each) {
    json.field("rank", each.rank);
    json.field("median_us", each.median_us);
    json.field("min_us", each.min_us);
    json.field("max_us", each.max_us);
    json.field("lateness_us", each.lateness_us);
    json.field("late_pct", 100 * each.late_share);
  });
}

void write_details(JsonWriter& json, const CaseRecord& record) {
  json.field_if_any("reason", record.failure.reason);
  json.field_if(record.failure.wrong > 0, "wrong", record.failure.wrong);
  if (const auto& shortage = record.failure.shortage) {
    json.field("bytes_needed", shortage->needed);
    json.field("bytes_available", shortage->available);
  }
  write_uses(json, record.library_uses);
  json.field("logged_us", record.logged_us);
  json.field_if_any("group_median_us", record.group_median_us);
  if (record.metrics["place"]) {
    json.field("round_median_us", record.round_median_us);
    json.field("within_noise_of_best", record.within_noise_of_best);
  }
  json.field_if(record.per_rank != nullptr, "per_rank",
                [&] { write_per_rank(json, *record.per_rank); });
  json.field_if_any("comm_samples_us", record.comm_samples_us);
  json.field_if_any("compute_samples_us", record.compute_samples_us);
  write_shares(json, "phases", record.phases);
  write_shares(json, "group_kinds", record.group_kinds);
  write_shares(json, "breakdown", record.breakdown);
}

}  // namespace

void write_row(JsonWriter& json, const Row& row, const Run& run) {
  const bool is_aggregate = !row.aggregate.empty();
  json.field("name", row.name());
  json.field("family_index", row.family);
  json.field("per_family_instance_index", 0);
  json.field("run_name", row.record.name);
  json.field("run_type", is_aggregate ? "aggregate" : "iteration");
  json.field("repetitions", run.info.repetitions);
  json.field_if(!is_aggregate, "repetition_index", row.record.repetition);
  json.field("threads", 1);
  json.field_if(is_aggregate, "aggregate_name", row.aggregate);
  json.field_if(is_aggregate, "aggregate_unit", row.aggregate == "cv" ? "percentage" : "time");
  json.field("iterations", row.iterations);
  json.field("real_time", row.real_time);
  json.field("cpu_time", row.cpu_time);
  json.field("time_unit", "us");
  for (const MetricValue& each : row.metrics) {
    json.field(each.metric->key, each.value);
  }
  json.field("label", row.label(run));
  const CaseId& id = row.record.id;
  json.field("collective", id.collective);
  json.field("dtype", id.dtype);
  json.field("strategy", id.strategy);
  json.field("placement", id.placement);
  json.field("bytes_per_rank", id.bytes_per_rank);
}

void write_case(JsonWriter& json, const CaseRecord& record, const Run& run) {
  const CaseId& id = record.id;
  json.field("name", record.name);
  json.field("repetition", record.repetition);
  json.field("status", kStatusNames.at(static_cast<std::size_t>(record.status)));
  write_axes(json, id);
  if (run.is_measured()) {
    const Collective* const collective = collective_of(id);
    json.field("calls", id.calls);
    json.field_if(collective != nullptr && collective->sharded, "unaligned_tensors",
                  id.unaligned_tensors);
  }
  json.field("nodes", record.nodes);
  if (record.is_ok() ? !run.is_predicted() : record.checked) {
    json.field("check", !record.is_ok() ? "failed" : record.checked ? "passed" : "off");
  }
  json.field_if_any("samples_us", record.samples_us);
  json.field_if_any("rank_median_us", record.rank_median_us);
  write_details(json, record);
  if (run.is_measured() && record.is_ok()) {
    write_warnings(json, record.warnings);
  }
}

void write_warnings(JsonWriter& json, const std::vector<Warning>& warnings) {
  json.objects("warnings", warnings, [&](const Warning& warning) {
    json.field("kind", warning.kind);
    json.field("message", warning.message);
  });
}

}  // namespace collbench
