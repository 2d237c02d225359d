// The file of nccl-tests' -J, in its version 3.

#include <fmt/chrono.h>

#include "collbench/base/text.hpp"
#include "collbench/results/json_writer.hpp"
#include "collbench/results/nccl_tests_table.hpp"
#include "collbench/results/tuning_variables.hpp"

namespace collbench {
namespace {

// nccl-tests writes booleans as strings.
const char* truth(bool value) {
  return value ? "true" : "false";
}

std::string local_time_text(std::time_t time) {
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", fmt::localtime(time));
}

// 22809 for 2.28.9, and 0 on the host.
std::uint64_t nccl_version_code(const Run& run) {
  std::uint64_t code = 0;
  for (const std::string_view part : split(run.context("nccl_version"), '.')) {
    code = 100 * code + parse_digits(part).value_or(0);
  }
  return code;
}

void write_config(JsonWriter& json, const NcclTestsSettings& settings, const RunInfo& info) {
  const Sweep& sweep = settings.sweep;
  json.field("nthreads", settings.threads);
  json.field("ngpus", settings.gpus);
  json.field("minimum_bytes", sweep.min_bytes);
  json.field("maximum_bytes", sweep.max_bytes);
  json.field_if(sweep.factor > 1, "step_factor", sweep.factor);
  json.field_if(sweep.factor <= 1, "step_bytes", sweep.step_bytes);
  json.field("warmup_iters", settings.warmups);
  json.field("iterations", settings.iterations);
  json.field("aggregated_iterations", sweep.tensors);
  json.field("validation", settings.checks);
  json.field("graph", settings.graph_launches);
  json.field("blocking_collectives", truth(settings.blocking != Blocking::none));
  json.field("per_iter_timing", truth(false));
  json.field("per_iter_skip", 0);
  json.field("parallel_init", truth(false));
  json.objects("devices", nccl_tests_groups(*info.partition), [&](const auto& member) {
    const RankInfo& rank = info.ranks.at(static_cast<std::size_t>(member.first));
    json.field("rank", member.first);
    json.field("group", member.second);
    json.field("pid", rank.process);
    json.field("hostname", rank.host);
    json.field("device", rank.device_number);
    json.field("device_hex", rank.bus_id);
    json.field("device_info", rank.device);
  });
}

void write_placement(JsonWriter& json, const CaseRecord& record) {
  const auto field_or_null = [&](std::string_view key, bool is_known, auto value) {
    json.text(key);
    json.value(is_known ? std::optional(value) : std::nullopt);
  };
  const NcclTestsFigures figures = nccl_tests_figures(record);
  field_or_null("time", record.is_ok(), figures.time_us);
  field_or_null("alg_bw", record.is_ok(), figures.algbw);
  field_or_null("bus_bw", record.is_ok(), figures.busbw);
  field_or_null("nwrong", record.checked, record.failure.wrong);
}

void write_pair(JsonWriter& json, const CaseRecord& out_of_place, const CaseRecord& in_place,
                std::uint64_t iterations) {
  const NcclTestsKey key = nccl_tests_key(in_place.id);
  json.field("size", key.size);
  json.field("count", key.count);
  json.field("type", key.type);
  json.field("redop", key.redop);
  json.field("root", fmt::format("{:6}", key.root));
  json.field("out_of_place", [&] { write_placement(json, out_of_place); });
  json.field("in_place", [&] { write_placement(json, in_place); });
  json.field("actual_iterations", iterations);
  json.field("experiment_name", "");
}

}  // namespace

void NcclTestsTable::write_json(const Run& run, const TextSink& sink) const {
  // nccl-tests writes the whole environment, which can hold secrets.
  std::vector<std::string> environment;
  for (const auto& [key, value] : run.info.context) {
    if (is_tuning_variable(key)) {
      environment.push_back(fmt::format("{}={}", key, value));
    }
  }
  std::vector<std::size_t> in_place;
  std::vector<std::string> errors;
  for (std::size_t index = 0; index < run.cases.size(); ++index) {
    const CaseRecord& each = run.cases[index];
    if (index % 2 == 1 && each.status != CaseStatus::skipped) {
      in_place.push_back(index);
    }
    if (each.failed()) {
      errors.push_back(fmt::format("{}: {}", each.name, each.failure.reason));
    }
  }
  JsonWriter json(sink);
  json.document([&] {
    json.field("version", 3);
    json.field("start_time", local_time_text(settings_.started));
    json.field("args", settings_.command);
    json.field("env", environment);
    json.field("nccl_version", nccl_version_code(run));
    json.field("collbench", [&] {
      json.field("version", run.info.version);
      json.field("backend", run.info.backend);
      json.field("notes", run.info.shown_notes());
    });
    json.field("config", [&] { write_config(json, settings_, run.info); });
    json.objects("results", in_place, [&](std::size_t index) {
      write_pair(json, run.cases[index - 1], run.cases[index], settings_.iterations);
    });
    json.field("out_of_bounds", [&] {
      json.field("count", cases_with_wrong_data(run));
      json.field("okay", truth(is_right(run)));
    });
    json.field("average_bus_bandwidth", [&] {
      json.field("bandwidth", average_bus_bandwidth(run));
      json.field("okay", settings_.min_bus_bandwidth ? truth(!objection(run)) : "unchecked");
    });
    json.field("errors", errors);
    json.field("end_time", local_time_text(std::time(nullptr)));
  });
}

}  // namespace collbench
