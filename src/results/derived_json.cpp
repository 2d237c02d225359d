#include "collbench/results/derived_json.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "collbench/results/json_text.hpp"
#include "collbench/results/result_json.hpp"

namespace collbench {
namespace {

ResultNode derived_context(const RunInfo& info) {
  // Bencher needs the list. Nothing else of this machine belongs here: the times are another's.
  ResultNode context{{"caches", ResultNode::array()}};
  add_run_context(context, info);
  return context;
}

ResultNode derived_rows(const DerivedRun& run) {
  std::vector<Row> rows;
  std::map<std::string, std::size_t> families;
  std::size_t repetitions = 1;
  const bool is_predicted = run.info.backend == kPredictedBackend;
  for (const DerivedCase& each : run.cases) {
    repetitions = std::max(repetitions, each.repetition + 1);
    if (each.time_us && !each.failure) {
      rows.push_back(
          {.name = each.name,
           .label = run.info.backend + (each.checked || is_predicted ? "" : " unchecked"),
           .family = families.try_emplace(each.name, families.size()).first->second,
           .repetition = each.repetition,
           .iterations = each.iterations,
           .real_time = *each.time_us,
           .counters = each.counters});
    }
  }
  return benchmarks_of(rows, repetitions);
}

ResultNode derived_entry(const DerivedCase& each, bool is_predicted) {
  ResultNode entry{{"name", each.name},
                   {"repetition", each.repetition},
                   {"status", each.failure ? "failed" : "ok"}};
  entry.update(settings_of(each.id));
  entry.erase("calls");
  entry.erase("unaligned_tensors");
  if (each.nodes) {
    entry["nodes"] = *each.nodes;
  }
  if (!each.failure) {
    if (!is_predicted) {
      entry["check"] = each.checked ? "passed" : "off";
    }
    return entry;
  }
  entry["reason"] = each.failure->reason;
  if (each.checked) {
    entry["check"] = "failed";
  }
  if (each.failure->wrong > 0) {
    entry["wrong"] = each.failure->wrong;
  }
  if (each.time_us) {
    entry["logged_us"] = *each.time_us;
  }
  return entry;
}

}  // namespace

std::string derived_json(const DerivedRun& run) {
  const bool has_failure = std::ranges::any_of(
      run.cases, [](const DerivedCase& each) { return each.failure.has_value(); });
  ResultNode ours{{"format", kResultFormat}, {"complete", run.ended_by.empty() && !has_failure}};
  if (!run.ended_by.empty()) {
    ours["ended_by"] = run.ended_by;
  }
  ours["notes"] = run.info.notes;
  ours["warnings"] = warnings_of(run.info.timing_warnings);
  ours["ranks"] = ranks_of(run.info);
  ResultNode& cases = ours["cases"] = ResultNode::array();
  for (const DerivedCase& each : run.cases) {
    cases.push_back(derived_entry(each, run.info.backend == kPredictedBackend));
  }
  ResultNode document;
  document["context"] = derived_context(run.info);
  document["benchmarks"] = derived_rows(run);
  document["collbench"] = std::move(ours);
  std::string text;
  write_node(text, document, 0);
  return text + '\n';
}

}  // namespace collbench
