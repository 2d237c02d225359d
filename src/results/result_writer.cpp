#include <benchmark/benchmark.h>
#include <fmt/chrono.h>

#include <cmath>

#include "collbench/results/case_json.hpp"
#include "collbench/results/check_json.hpp"
#include "collbench/results/model_totals.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/results/warnings.hpp"

namespace collbench {
namespace {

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
  json.field("ranks", mapped(ends, &LinkEnd::rank));
  json.field("names", mapped(ends, &LinkEnd::name));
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
  json.field_if(run.check.has_value(), "check", [&] { write_check(json, *run.check); });
  std::vector<std::string> notes = info.shown_notes();
  append(notes, info.warnings);
  json.field("notes", notes);
  std::vector<Warning> warnings = info.timing_warnings;
  append(warnings, summarize_warnings(run));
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
  json.field_if(run.library_tuning.has_value(), "library_tuning",
                [&] { write_library_tuning(json, *run.library_tuning); });
}

}  // namespace

Run start_run(RunInfo info) {
  // The survey is made once. Making it now keeps this run's own work out of the load average.
  benchmark::CPUInfo::Get();
  return {.info = std::move(info), .date = clock_time()};
}

std::string clock_time(double seconds_ago) {
  const auto moment =
      std::chrono::system_clock::now() - std::chrono::milliseconds(std::lround(1e3 * seconds_ago));
  std::string text =
      fmt::format("{:%FT%T%z}", fmt::localtime(std::chrono::system_clock::to_time_t(moment)));
  return text.insert(text.size() - 2, ":");
}

void write_result(const Run& run, const TextSink& sink, const MoreFields& more) {
  JsonWriter json(sink);
  json.document([&] {
    if (more) {
      more(json);
    }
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

std::string result_text(const Run& run, const MoreFields& more) {
  std::string text;
  write_result(run, appending_to(text), more);
  return text;
}

std::string configuration_json(const RunInfo& info, std::span<const Case> cases) {
  std::string text;
  JsonWriter json(appending_to(text), 0);
  json.document([&] {
    write_context(json, info);
    json.field("ranks", info.ranks.size());
    json.field("cases", mapped(cases, [](const Case& each) { return name_of(each); }));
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
