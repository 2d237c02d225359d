// The file of nccl-tests' -J, in its version 3.

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/text.hpp"
#include "collbench/results/json_text.hpp"
#include "collbench/results/nccl_tests_table.hpp"
#include "collbench/results/tuning_variables.hpp"

namespace collbench {
namespace {

// nccl-tests writes booleans as strings.
const char* truth(bool value) {
  return value ? "true" : "false";
}

std::string local_time_text(std::time_t time) {
  std::tm parts{};
  localtime_r(&time, &parts);
  return fmt::format("{:%Y-%m-%d %H:%M:%S}", parts);
}

// 22809 for 2.28.9, and 0 on the host.
std::uint64_t nccl_version_code(const RunInfo& info) {
  std::uint64_t code = 0;
  const auto version =
      std::ranges::find(info.context, "nccl_version", &KeyValues::value_type::first);
  if (version != info.context.end()) {
    for (const std::string_view part : split(version->second, '.')) {
      code = 100 * code + parse_digits(part).value_or(0);
    }
  }
  return code;
}

ResultNode config_node(const NcclTestsSettings& settings, const RunInfo& info) {
  const Sweep& sweep = settings.sweep;
  ResultNode config{{"nthreads", settings.threads},
                    {"ngpus", settings.gpus},
                    {"minimum_bytes", sweep.min_bytes},
                    {"maximum_bytes", sweep.max_bytes},
                    {sweep.factor > 1 ? "step_factor" : "step_bytes",
                     sweep.factor > 1 ? sweep.factor : sweep.step_bytes},
                    {"warmup_iters", settings.warmups},
                    {"iterations", settings.iterations},
                    {"aggregated_iterations", sweep.tensors},
                    {"validation", settings.checks},
                    {"graph", settings.graph_launches},
                    {"blocking_collectives", truth(settings.blocking != Blocking::none)},
                    {"per_iter_timing", truth(false)},
                    {"per_iter_skip", 0},
                    {"parallel_init", truth(false)}};
  for (const auto& member : nccl_tests_groups(*info.partition)) {
    const RankInfo& rank = info.ranks.at(static_cast<std::size_t>(member.first));
    config["devices"].push_back({{"rank", member.first},
                                 {"group", member.second},
                                 {"pid", rank.process},
                                 {"hostname", rank.host},
                                 {"device", rank.device_number},
                                 {"device_hex", rank.bus_id},
                                 {"device_info", rank.device}});
  }
  return config;
}

ResultNode placement_node(const CaseResult& result) {
  ResultNode node{{"time", nullptr}, {"alg_bw", nullptr}, {"bus_bw", nullptr}, {"nwrong", nullptr}};
  if (result.measurement) {
    const NcclTestsFigures figures = nccl_tests_figures(result);
    node.update({{"time", figures.time_us}, {"alg_bw", figures.algbw}, {"bus_bw", figures.busbw}});
  }
  if (result.measurement ? result.measurement->checked : result.failure.wrong > 0) {
    node["nwrong"] = result.failure.wrong;
  }
  return node;
}

ResultNode row_node(const CaseResult& out_of_place, const CaseResult& in_place,
                    std::uint64_t iterations) {
  const NcclTestsKey key = nccl_tests_key(in_place.id);
  return {{"size", key.size},
          {"count", key.count},
          {"type", key.type},
          {"redop", key.redop},
          {"root", fmt::format("{:6}", key.root)},
          {"out_of_place", placement_node(out_of_place)},
          {"in_place", placement_node(in_place)},
          {"actual_iterations", iterations},
          {"experiment_name", ""}};
}

}  // namespace

std::string NcclTestsTable::json(const Run& run) const {
  const RunInfo& info = run.info;
  ResultNode document{
      {"version", 3},
      {"start_time", local_time_text(settings_.started)},
      {"args", settings_.command},
      {"env", ResultNode::array()},
      {"nccl_version", nccl_version_code(info)},
      {"collbench",
       {{"version", info.version}, {"backend", info.backend}, {"notes", info.header_notes()}}},
      {"config", config_node(settings_, info)},
      {"results", ResultNode::array()}};
  // nccl-tests writes the whole environment, which can hold secrets.
  for (const auto& entry : info.context) {
    if (is_tuning_variable(entry.first)) {
      document["env"].push_back(entry.first + "=" + entry.second);
    }
  }
  for (std::size_t last = 1; last < run.results.size(); last += 2) {
    if (!run.results[last].skipped) {
      document["results"].push_back(
          row_node(run.results[last - 1], run.results[last], settings_.iterations));
    }
  }
  ResultNode errors = ResultNode::array();
  for (const CaseResult& result : run.results) {
    if (result.failed()) {
      errors.push_back(fmt::format("{}: {}", name_of(result.id), result.failure.reason));
    }
  }
  document.update(
      {{"out_of_bounds", {{"count", cases_with_wrong_data(run)}, {"okay", truth(is_right(run))}}},
       {"average_bus_bandwidth",
        {{"bandwidth", average_bus_bandwidth(run)},
         {"okay", settings_.min_bus_bandwidth ? truth(!objection(run)) : "unchecked"}}},
       {"errors", std::move(errors)},
       {"end_time", local_time_text(std::time(nullptr))}});
  std::string text;
  write_node(text, document, 0);
  return text + '\n';
}

}  // namespace collbench
