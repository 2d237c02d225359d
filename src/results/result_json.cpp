#include "collbench/results/result_json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "collbench/results/json_parts.hpp"
#include "collbench/results/json_text.hpp"
#include "collbench/results/rows.hpp"
#include "collbench/results/warnings.hpp"

namespace collbench {
namespace {

using Json = ResultNode;

// Google Benchmark lets control characters and broken UTF-8 through, so users' text is added here.
void add_context(Json& context, const RunInfo& info) {
  context["executable"] = info.executable;
  add_run_context(context, info);
}

// Items of a list are kept as text, with a comma before each.
void add_item(std::string& items, const Json& item, std::size_t indent) {
  items += ",\n";
  items.append(indent, ' ');
  write_node(items, item, indent);
}

// Puts them in place of an empty list under this key, which is at that depth.
void fill_list(std::string& document, std::string_view key, std::size_t indent,
               const std::string& items) {
  const std::string margin = '\n' + std::string(indent, ' ');
  const std::string opening = fmt::format("{}\"{}\": [", margin, key);
  if (!items.empty()) {
    const std::size_t at = document.rfind(opening + ']') + opening.size();
    document.insert(at, margin).insert(at, items, 1);
  }
}

Json collbench_object(const Run& run) {
  std::vector<Warning> timing_warnings = run.info.timing_warnings;
  std::ranges::move(summarize_warnings(run.results), std::back_inserter(timing_warnings));
  std::vector<std::string> notes = run.info.header_notes();
  notes.insert(notes.end(), run.info.warnings.begin(), run.info.warnings.end());
  Json object{{"format", kResultFormat}, {"complete", run.is_complete()}};
  if (!run.ended_by.empty()) {
    object["ended_by"] = run.ended_by;
  }
  if (!run.is_complete()) {
    object["ran_to_end"] = run.ran_to_end;
  }
  object.update({{"notes", notes},
                 {"warnings", warnings_of(timing_warnings)},
                 {"ranks", ranks_of(run.info)}});
  if (!run.info.partition->name.empty()) {
    object["groups"] = run.info.partition->groups;
  }
  if (!run.info.link_ends.empty()) {
    object["links"] = links_of(run);
  }
  if (Json totals = model_totals_of(run); !totals.empty()) {
    object["model_totals"] = std::move(totals);
  }
  object["cases"] = Json::array();
  for (const Comparison& comparison : run.comparisons) {
    if (comparison.search) {
      object["tuning"].push_back(tuning_of(run.results_of(comparison), *comparison.search));
    }
  }
  return object;
}

constexpr std::size_t kRowsIndent = 2;
constexpr std::size_t kCasesIndent = 4;

}  // namespace

void ResultJson::update(const Run& run) {
  const std::vector<Family> families = families_of(run);
  std::vector<Row> rows;
  for (std::size_t number = 0; number < families.size(); ++number) {
    const Family& family = families[number];
    CaseText& text = cases_[family.front()->number];
    if (text.family == number && text.repetitions == family.size()) {
      continue;
    }
    for (const CaseResult* const result : std::span(family).subspan(text.repetitions)) {
      add_item(text.entries, case_of(*result, run.info), kCasesIndent + 2);
    }
    text = {number, family.size(), "", std::move(text.entries)};
    add_rows(rows, family, number, run.info.backend);
  }
  const Json benchmarks = benchmarks_of(rows, run.info.repetitions);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    add_item(cases_[families[rows[row].family].front()->number].rows, benchmarks[row],
             kRowsIndent + 2);
  }
}

std::string ResultJson::render(const Run& run) {
  update(run);
  Json document = Json::parse(run.machine_context);
  add_context(document["context"], run.info);
  document["benchmarks"] = Json::array();
  document["collbench"] = collbench_object(run);
  std::string out;
  write_node(out, document, 0);
  out += '\n';

  const auto joined = [&](std::string CaseText::*part) {
    std::string items;
    for (const auto& each : cases_) {
      items += each.second.*part;
    }
    return items;
  };
  fill_list(out, "benchmarks", kRowsIndent, joined(&CaseText::rows));
  fill_list(out, "cases", kCasesIndent, joined(&CaseText::entries));
  return out;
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
