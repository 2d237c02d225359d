#include "collbench/results/result_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "collbench/results/google_benchmark.hpp"
#include "collbench/results/ranking.hpp"
#include "collbench/results/rows.hpp"

namespace collbench {
namespace {

using Json = nlohmann::ordered_json;

// Google Benchmark lets control characters and broken UTF-8 through, so users' text is added here.
void add_context(Json& context, const RunInfo& info) {
  context["executable"] = info.executable;
  context["collbench_version"] = info.version;
  context["backend"] = info.backend;
  context["backend_reason"] = info.backend_reason;
  context["timing"] = info.timing;
  for (const auto& entry : info.context) {
    context[entry.first] = entry.second;
  }
}

Json benchmarks_of(const Run& run) {
  const std::vector<Row> rows = rows_of(run);
  Json benchmarks = Json::parse(rows_as_json(rows, run.info.repetitions)).at("benchmarks");
  // The reporter's trip through seconds can move a median just outside its own interval.
  for (std::size_t number = 0; number < rows.size(); ++number) {
    benchmarks[number]["real_time"] = rows[number].real_time;
    benchmarks[number]["cpu_time"] = rows[number].cpu_time;
  }
  return benchmarks;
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

Json settings_of(const CaseId& id) {
  Json sizes = Json::array();
  for (const TensorSize& size : id.layout->sizes) {
    sizes.push_back(size.is_uneven() ? Json(size.shards()) : Json(size.largest()));
  }
  Json settings{{"collective", describe(id.collective).name},
                {"layout", {{"name", id.layout->name}, {"sizes", std::move(sizes)}}},
                {"dtype", info(id.dtype).name},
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
  if (id.wire) {
    settings["wire_dtype"] = info(*id.wire).name;
  }
  if (id.bucket_bytes || id.pack_below) {
    settings[id.bucket_bytes ? "bucket_size" : "pack_below"] =
        id.bucket_bytes ? *id.bucket_bytes : *id.pack_below;
  }
  if (describe(id.collective).reduces) {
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

Json case_of(const CaseResult& result) {
  const char* const status = result.skipped ? "skipped" : "failed";
  Json entry{{"name", name_of(result.id)},
             {"repetition", result.repetition},
             {"status", result.measurement ? "ok" : status}};
  entry.update(settings_of(result.id));
  if (const auto& measurement = result.measurement) {
    entry["check"] = measurement->checked ? "passed" : "off";
    entry["samples_us"] = measurement->samples_us;
    for (const std::optional<double>& median : measurement->rank_median_us) {
      entry["rank_median_us"].push_back(median ? Json(*median) : Json());
    }
    if (!measurement->group_median_us.empty()) {
      entry["group_median_us"] = measurement->group_median_us;
    }
    if (result.standing) {
      entry["round_median_us"] = measurement->round_median_us;
      entry["within_noise_of_best"] = result.standing->is_within_noise;
    }
    return entry;
  }
  entry["reason"] = result.failure.reason;
  if (result.failure.wrong > 0) {
    entry["check"] = "failed";
    entry["wrong"] = result.failure.wrong;
  }
  return entry;
}

Json choice_of(const CaseResult& result, const CaseResult* grouped) {
  Json choice{{"name", name_of(result.id)}, {"flags", launch_flags(result.id)}};
  if (const auto gain = grouped == nullptr
                            ? std::nullopt
                            : speedup_of(*result.measurement, *grouped->measurement)) {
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

Json tuning_of(std::span<const CaseResult> finalists, const Search& search) {
  const Advice advice = advice_from(finalists, search);
  Json tuning{{"repetition", finalists.front().repetition}};
  for (const auto& role :
       {std::pair{"pick", advice.pick}, {"bucketed", advice.bucketed}, {"floor", advice.floor}}) {
    if (role.second != nullptr) {
      tuning[role.first] = choice_of(*role.second, advice.grouped);
    }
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

std::string on_one_line(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Like dump(2), but a list of numbers stays on one line: a case can have a million samples.
// NOLINTNEXTLINE(misc-no-recursion): the document is our own, and six levels deep.
void write(std::string& out, const Json& value, std::size_t indent) {
  if (!value.is_structured() || value.empty() ||
      (value.is_array() && !value.front().is_structured() && !value.front().is_string())) {
    out += on_one_line(value);
    return;
  }
  out += value.is_array() ? '[' : '{';
  for (auto item = value.begin(); item != value.end(); ++item) {
    out += item == value.begin() ? "\n" : ",\n";
    out.append(indent + 2, ' ');
    if (value.is_object()) {
      out += on_one_line(item.key()) + ": ";
    }
    write(out, item.value(), indent + 2);
  }
  out += '\n';
  out.append(indent, ' ');
  out += value.is_array() ? ']' : '}';
}

}  // namespace

std::string result_json(const Run& run) {
  Json document = Json::parse(run.machine_context);
  add_context(document["context"], run.info);
  document["benchmarks"] = benchmarks_of(run);
  Json cases = Json::array();
  for (const CaseResult* const result : in_case_order(run)) {
    cases.push_back(case_of(*result));
  }
  std::vector<std::string> notes = run.info.notes;
  notes.insert(notes.end(), run.info.warnings.begin(), run.info.warnings.end());
  document["collbench"] = {{"format", kResultFormat},
                           {"complete", run.complete},
                           {"notes", notes},
                           {"ranks", ranks_of(run.info)}};
  if (!run.info.partition->name.empty()) {
    document["collbench"]["groups"] = run.info.partition->groups;
  }
  document["collbench"]["cases"] = std::move(cases);
  for (const Comparison& comparison : run.comparisons) {
    if (comparison.search) {
      document["collbench"]["tuning"].push_back(
          tuning_of(run.results_of(comparison), *comparison.search));
    }
  }
  std::string out;
  write(out, document, 0);
  return out + '\n';
}

std::string configuration_json(const RunInfo& info, std::span<const CaseId> cases) {
  Json configuration;
  add_context(configuration, info);
  configuration["ranks"] = info.ranks.size();
  Json& names = configuration["cases"] = Json::array();
  for (const CaseId& id : cases) {
    names.push_back(name_of(id));
  }
  return on_one_line(configuration);
}

bool is_reserved_context_key(std::string_view key) {
  constexpr auto kReserved = std::to_array<std::string_view>({"date",
                                                              "host_name",
                                                              "executable",
                                                              "num_cpus",
                                                              "mhz_per_cpu",
                                                              "cpu_scaling_enabled",
                                                              "aslr_enabled",
                                                              "caches",
                                                              "load_avg",
                                                              "library_version",
                                                              "library_build_type",
                                                              "json_schema_version",
                                                              "backend",
                                                              "backend_reason",
                                                              "timing",
                                                              "command_line",
                                                              "mpi_version",
                                                              "nccl_version",
                                                              "cuda_runtime_version",
                                                              "cuda_driver_version",
                                                              "sum_instructions"});
  return key.starts_with("collbench_") || std::ranges::find(kReserved, key) != kReserved.end();
}

}  // namespace collbench
