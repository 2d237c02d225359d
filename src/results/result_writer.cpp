#include <benchmark/benchmark.h>
#include <fmt/chrono.h>

#include <cmath>

#include "collbench/results/json_writer.hpp"
#include "collbench/results/model_totals.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/results/rows.hpp"
#include "collbench/results/warnings.hpp"

namespace collbench {
namespace {

void write_warnings(JsonWriter& json, const std::vector<Warning>& warnings) {
  json.objects("warnings", warnings, [&](const Warning& warning) {
    json.field("kind", warning.kind);
    json.field("message", warning.message);
  });
}

void write_axes(JsonWriter& json, const CaseId& id) {
  // The first release timed a link as a broadcast from rank 0, and scripts may filter on that.
  const bool is_link = id.kind == CaseKind::link;
  json.field("kind", kKindNames.at(static_cast<std::size_t>(id.kind)));
  json.field("collective", is_link ? "broadcast" : id.collective);
  json.field("layout", [&] {
    json.field("name", id.layout->name);
    json.text("sizes");
    json.sequence(true, id.layout->sizes, [&](const TensorSize& size) {
      size.is_uneven() ? json.value(size.shards()) : json.value(size.largest());
    });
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
  });
}

void write_per_rank(JsonWriter& json, const PerRank& per_rank, const std::string& verdict) {
  json.field("verdict", verdict);
  json.text("stragglers");
  json.sequence(true, per_rank.stragglers, [&](const Straggler& each) { json.value(each.rank); });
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

void write_details(JsonWriter& json, const CaseDetails& details) {
  json.field_if_any("reason", details.failure.reason);
  json.field_if(details.failure.wrong > 0, "wrong", details.failure.wrong);
  if (const auto& shortage = details.failure.shortage) {
    json.field("bytes_needed", shortage->needed);
    json.field("bytes_available", shortage->available);
  }
  json.field("logged_us", details.logged_us);
  json.field_if_any("group_median_us", details.group_median_us);
  if (!details.round_median_us.empty()) {
    json.field("round_median_us", details.round_median_us);
    json.field("within_noise_of_best", details.within_noise_of_best);
  }
  json.field_if(details.per_rank.has_value(), "per_rank",
                [&] { write_per_rank(json, *details.per_rank, details.straggler_verdict); });
  if (details.overlap) {
    json.field("comm_samples_us", details.overlap->comm_samples_us);
    json.field("compute_samples_us", details.overlap->compute_samples_us);
  }
  write_shares(json, "phases", details.phases);
  write_shares(json, "group_kinds", details.group_kinds);
  write_shares(json, "breakdown", details.breakdown);
}

// Writes the fields of an object in `benchmarks`.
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

// Writes the fields of an object in `collbench.cases`.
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
  write_details(json, record.details());
  if (run.is_measured() && record.is_ok()) {
    write_warnings(json, record.warnings);
  }
}

// The keys that Google Benchmark's own reporter writes, from its own survey of the machine.
void write_machine(JsonWriter& json, const Run& run) {
  using Cpu = benchmark::CPUInfo;
  const Cpu& cpu = Cpu::Get();
  json.field("date", run.date);
  json.field("host_name", benchmark::SystemInfo::Get().name);
  json.field("num_cpus", cpu.num_cpus);
  json.field("mhz_per_cpu", std::lround(cpu.cycles_per_second / 1e6));
  json.field_if(cpu.scaling != Cpu::UNKNOWN, "cpu_scaling_enabled", cpu.scaling == Cpu::ENABLED);
  json.objects("caches", cpu.caches, [&](const Cpu::CacheInfo& cache) {
    json.field("type", cache.type);
    json.field("level", cache.level);
    json.field("size", cache.size);
    json.field("num_sharing", cache.num_sharing);
  });
  json.field("load_avg", cpu.load_avg);
  json.field("library_build_type", "release");
}

void write_context(JsonWriter& json, const RunInfo& info) {
  json.field_if_any("executable", info.executable);
  json.field("collbench_version", info.version);
  json.field("backend", info.backend);
  json.field("backend_reason", info.backend_reason);
  json.field("timing", info.timing);
  // --benchmark_context may repeat a key. JSON must have it once, and the last value counts.
  for (auto entry = info.context.begin(); entry != info.context.end(); ++entry) {
    json.field_if(std::ranges::count(entry, info.context.end(), entry->first,
                                     &KeyValues::value_type::first) == 1,
                  entry->first, entry->second);
  }
}

void write_links(JsonWriter& json, const LinkMap& map, const std::vector<LinkEnd>& ends) {
  json.text("ranks");
  json.sequence(true, ends, [&](const LinkEnd& end) { json.value(end.rank); });
  json.text("names");
  json.sequence(false, ends, [&](const LinkEnd& end) { json.value(end.name); });
  json.field("bandwidth_GBps", map.bandwidth);
  json.field("latency_us", map.latency_us);
  json.field("noisy", map.is_noisy);
  json.objects("slow", map.slow, [&](const SlowSpot& slow) {
    json.field("kind", slow.kind);
    json.field("rank", slow.rank);
    json.field("ratio", slow.ratio);
    json.field("message", slow.message);
    json.field("peer", slow.peer);
  });
  json.field_if(map.unevenness.has_value(), "below_fastest", [&] {
    json.field("links", map.unevenness->links);
    json.field("ratio", map.unevenness->ratio);
  });
}

void write_launch(JsonWriter& json, std::string_view role,
                  const std::optional<TunedLaunch>& launch) {
  json.field_if(launch.has_value(), role, [&] {
    json.field("name", launch->name);
    json.field("flags", launch->flags);
    json.field("speedup", launch->speedup);
    if (launch->interval) {
      json.field("speedup_low", launch->interval->low);
      json.field("speedup_high", launch->interval->high);
    }
    json.field_if(launch->speedup.has_value(), "within_noise", launch->within_noise);
    json.field("bucket_cap_mb", launch->bucket_cap_mb);
    json.field("reduce_bucket_size", launch->reduce_bucket_size);
    json.field("speedup_at_least", launch->speedup_at_least);
  });
}

void write_tuning(JsonWriter& json, const TuningRecord& tuning) {
  json.field("repetition", tuning.repetition);
  write_launch(json, "pick", tuning.pick);
  write_launch(json, "bucketed", tuning.bucketed);
  write_launch(json, "floor", tuning.floor);
  json.objects("trials", tuning.trials, [&](const Trial& trial) {
    json.field("name", name_of(trial.id));
    json.field("rounds", trial.rounds);
    json.field_if_any("reason", trial.reason);
    if (trial.reason.empty() && trial.repeats > 0) {
      json.field("repeats", trial.repeats);
      json.field("median_us", trial.median_us);
    }
  });
}

void write_collbench_object(JsonWriter& json, const Run& run) {
  const RunInfo& info = run.info;
  json.field("format", kResultFormat);
  json.field("complete", run.is_complete());
  json.field_if_any("ended_by", run.ended_by);
  json.field_if(!run.is_complete(), "ran_to_end", run.ran_to_end);
  std::vector<std::string> notes = info.shown_notes();
  notes.insert(notes.end(), info.warnings.begin(), info.warnings.end());
  json.field("notes", notes);
  std::vector<Warning> warnings = info.timing_warnings;
  std::ranges::move(summarize_warnings(run), std::back_inserter(warnings));
  write_warnings(json, warnings);
  json.objects("ranks", info.ranks, [&](const RankInfo& rank) {
    json.field("rank", &rank - info.ranks.data());
    json.field("host", rank.host);
    json.field("device", rank.device);
    json.field_if_any("device_id", rank.device_id);
  });
  json.field_if(!info.partition->name.empty(), "groups", info.partition->groups);
  json.field_if(!info.link_ends.empty(), "links",
                [&] { write_links(json, run.links, info.link_ends); });
  if (const std::vector<ModelTotal> totals = model_totals(run); !totals.empty()) {
    json.objects("model_totals", totals, [&](const ModelTotal& total) {
      json.field("name", name_of(total.id));
      json.field("repetition", total.repetition);
      json.field("units", total.units);
      json.field("bytes", total.id.bytes);
      json.field("time_us", total.time_us);
      json.field("busbw_GBps", bus_bandwidth(total.id, total.time_us));
    });
  }
  json.objects("cases", in_file_order(run),
               [&](const CaseRecord* each) { write_case(json, *each, run); });
  if (!run.tunings.empty()) {
    json.objects("tuning", run.tunings,
                 [&](const TuningRecord& each) { write_tuning(json, each); });
  }
}

}  // namespace

Run start_run(RunInfo info) {
  // The survey is made once. Making it now keeps this run's own work out of the load average.
  benchmark::CPUInfo::Get();
  std::string date = fmt::format("{:%FT%T%z}", fmt::localtime(std::time(nullptr)));
  return {.info = std::move(info), .date = date.insert(date.size() - 2, ":")};
}

void write_result(const Run& run, const TextSink& sink) {
  JsonWriter json(sink);
  json.document([&] {
    json.field("context", [&] {
      // Imported and predicted times are not from this machine, but Bencher needs the list.
      run.is_measured() ? write_machine(json, run) : json.list("caches", [] {});
      write_context(json, run.info);
    });
    json.list("benchmarks", [&] {
      for_each_row(run, [&](const Row& row) { json.value([&] { write_row(json, row, run); }); });
    });
    json.field("collbench", [&] { write_collbench_object(json, run); });
  });
}

std::string result_text(const Run& run) {
  std::string text;
  write_result(run, appending_to(text));
  return text;
}

std::string configuration_json(const RunInfo& info, std::span<const Case> cases) {
  std::string text;
  JsonWriter json(appending_to(text), 0);
  json.document([&] {
    write_context(json, info);
    json.field("ranks", info.ranks.size());
    json.text("cases");
    json.sequence(true, cases, [&](const Case& each) { json.value(name_of(each)); });
  });
  std::erase(text, '\n');
  return text;
}

bool is_reserved_context_key(std::string_view key) {
  // clang-format off
  constexpr auto kReserved = std::to_array<std::string_view>({
      "date", "host_name", "executable", "num_cpus", "mhz_per_cpu", "cpu_scaling_enabled",
      "aslr_enabled", "caches", "load_avg", "library_version", "library_build_type",
      "json_schema_version", "backend", "backend_reason", "timing", "command_line", "mpi_version",
      "nccl_version", "cuda_runtime_version", "cuda_driver_version", "sum_instructions"});
  // clang-format on
  return key.starts_with("collbench_") || std::ranges::count(kReserved, key) > 0;
}

}  // namespace collbench
