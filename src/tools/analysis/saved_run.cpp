#include "collbench/tools/analysis/saved_run.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "collbench/results/result_json.hpp"
#include "collbench/results/tuning_variables.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/file_text.hpp"
#include "collbench/tools/analysis/case_reader.hpp"

namespace collbench {
namespace {

void require_our_format(const nlohmann::json& document) {
  if (!document.is_object() || !document.contains("collbench")) {
    throw InputError(fmt::format(
        "it is {}, and not a result file of collbench; give one from --benchmark_out or from "
        "collbench import",
        document.contains("benchmarks") ? "another program's Google Benchmark output"
                                        : "some other JSON"));
  }
  const ResultField format = ResultField(&document, "")["collbench"]["format"];
  if (format.required().amount() > kResultFormat) {
    throw InputError(fmt::format(
        "it is in format {}, and this collbench reads up to format {}; use a newer collbench",
        *format.amount(), kResultFormat));
  }
  if (format.amount() != kResultFormat) {
    format.refuse("is no format's number");
  }
}

LinkMatrix matrix_in(const ResultField& field, std::size_t ends) {
  LinkMatrix matrix;
  for (const ResultField& row : field.items()) {
    matrix.push_back(row.amounts());
  }
  if (matrix.size() != ends ||
      std::ranges::any_of(matrix, [&](const auto& row) { return row.size() != ends; })) {
    field.refuse("does not have a row and a column for each name");
  }
  return matrix;
}

SavedLinks links_in(const ResultField& field) {
  SavedLinks links{.is_uneven = static_cast<bool>(field["below_fastest"]),
                   .is_noisy = field["noisy"].flag()};
  for (const ResultField& name : field["names"].items()) {
    links.names.push_back(name.text());
  }
  links.bandwidth = matrix_in(field["bandwidth_GBps"], links.names.size());
  links.latency_us = matrix_in(field["latency_us"], links.names.size());
  for (const ResultField& spot : field["slow"].items()) {
    links.slow.emplace_back(
        fmt::format("{} {} {}", spot["kind"].text(), spot["rank"].amount().value_or(0),
                    spot["peer"].amount().value_or(0)),
        spot["message"].text());
  }
  return links;
}

// Imported cases say it themselves, since the tables of one log can differ.
void count_nodes(SavedRun& run) {
  const auto nodes = static_cast<int>(hosts_of(run.ranks).size());
  for (SavedCase& each : run.cases) {
    if (!each.nodes && std::ssize(run.ranks) == each.parts.ranks) {
      each.nodes = nodes;
    }
  }
}

// A failed case also leaves a run incomplete. Not every file says whether the others have run.
bool has_ended_early(const SavedRun& run, const ResultField& ours) {
  const bool is_complete = ours["complete"].required().flag();
  const bool ran_to_end = ours["ran_to_end"] ? ours["ran_to_end"].flag()
                                             : std::ranges::count(run.cases, SavedStatus::failed,
                                                                  &SavedCase::status) > 0;
  return !run.ended_by.empty() || (!is_complete && !ran_to_end);
}

// A scheduler picks the visible devices, and logging is seldom changed to tune.
bool is_tuning(std::string_view key, const SavedRun& run) {
  return key == "backend" || key == "nccl_version" ||
         (key == "mpi_version" && run.value_of("backend") == "mpi") ||
         (is_tuning_variable(key) && key != "CUDA_VISIBLE_DEVICES" && key != "NCCL_DEBUG");
}

}  // namespace

std::optional<std::string> tuning_difference(const SavedRun& one, const SavedRun& other) {
  for (const SavedRun* const run : {&one, &other}) {
    for (const auto& entry : run->context) {
      const std::string& key = entry.first;
      if (one.value_of(key) != other.value_of(key) && is_tuning(key, *run)) {
        const auto shown = [&](const SavedRun& side) {
          return fmt::format("{} in {}",
                             side.value_of(key).empty() ? "absent" : quote(side.value_of(key)),
                             quote(side.path));
        };
        return fmt::format("{} is {} and {}", key, shown(one), shown(other));
      }
    }
  }
  return std::nullopt;
}

SavedRun parse_result(const std::string& text) {
  const nlohmann::json document = parse_document(text);
  require_our_format(document);
  const ResultField top(&document, "");
  const ResultField ours = top["collbench"];
  SavedRun run{.context = top["context"].strings(), .ended_by = ours["ended_by"].text()};
  if (run.value_of("backend").ends_with("-simulated")) {
    throw InputError(
        "its times are simulated by the test double, and mean nothing; give the result of a real "
        "run");
  }
  for (const ResultField& note : ours["notes"].items()) {
    run.notes.push_back(note.text());
  }
  for (const ResultField& warning : ours["warnings"].items()) {
    run.timing_warnings.push_back({warning["kind"].text(), warning["message"].text()});
  }
  for (const ResultField& rank : ours["ranks"].items()) {
    run.ranks.push_back({rank["host"].text(), rank["device"].text()});
  }
  for (const ResultField& group : ours["groups"].items()) {
    std::vector<int>& ranks = run.groups.emplace_back();
    for (const std::optional<double> rank : group.amounts()) {
      ranks.push_back(static_cast<int>(std::min<double>(rank.value_or(0), kMaxRanks)));
    }
  }
  for (const ResultField& tuning : ours["tuning"].items()) {
    if (const ResultField pick = tuning["pick"]) {
      run.picks.push_back({pick["name"].text(), pick["flags"].text(), pick["speedup"].amount(),
                           pick["within_noise"].flag()});
    }
  }
  run.links = links_in(ours["links"]);
  run.cases = read_cases(top["benchmarks"], ours["cases"]);
  run.ended_early = has_ended_early(run, ours);
  count_nodes(run);
  return run;
}

SavedRun read_result(const std::string& path) {
  // Whatever a run wrote must open, so only a pipe has a limit.
  std::error_code no_size;
  const std::uint64_t bytes = std::filesystem::file_size(path, no_size);
  SavedRun run = naming_file(path, [&] {
    return parse_result(
        read_text(path, no_size ? kMaxLayoutFileBytes : std::max(bytes, kMaxLayoutFileBytes)));
  });
  run.path = path;
  return run;
}

}  // namespace collbench
