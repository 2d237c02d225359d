#include "collbench/results/rows.hpp"

#include <fmt/format.h>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

using Repetitions = std::vector<const CaseRecord*>;

// Rates come from the aggregated time. Averaging the rates, as Google Benchmark does, would give
// a bandwidth that contradicts the time beside it.
template <typename Statistic>
Metrics aggregated_metrics(const Repetitions& repetitions, Statistic statistic) {
  Metrics metrics = rate_metrics(repetitions.front()->id,
                                 statistic(mapped(repetitions, &CaseRecord::communication_us)));
  for (const MetricValue& first : repetitions.front()->metrics) {
    const auto values = present_in(
        repetitions, [&](const CaseRecord* each) { return each->metrics[*first.metric]; });
    if (first.metric->topic != MetricTopic::general && values.size() == repetitions.size()) {
      metrics.set(*first.metric, statistic(values));
    }
  }
  return metrics;
}

void visit_aggregates(const Repetitions& repetitions, std::size_t family,
                      const std::function<void(const Row&)>& visit) {
  const std::vector<double> real = mapped(repetitions, &CaseRecord::time_us);
  const std::vector<double> cpu = mapped(repetitions, &CaseRecord::launch_us);
  const auto add = [&](std::string_view name, auto statistic, const Metrics& metrics) {
    visit(
        {*repetitions.back(), name, family, real.size(), statistic(real), statistic(cpu), metrics});
  };
  add("mean", mean, aggregated_metrics(repetitions, mean));
  add("median", median, aggregated_metrics(repetitions, median));
  add("stddev", standard_deviation, {});
  if (mean(real) > 0 && mean(cpu) > 0) {
    add("cv", [](const auto& times) { return standard_deviation(times) / mean(times); }, {});
  }
}

std::string csv_quoted(std::string text) {
  replace_all(text, "\"", "\"\"");
  return '"' + text + '"';
}

}  // namespace

std::string Row::name() const {
  return aggregate.empty() ? record.name : fmt::format("{}_{}", record.name, aggregate);
}

std::string Row::label(const Run& run) const {
  return run.info.backend + (record.checked || run.is_predicted() ? "" : " unchecked") +
         (record.why_ordinary_kernels ? " ordinary-kernels" : "");
}

std::vector<const CaseRecord*> in_file_order(const Run& run) {
  auto ordered = mapped(run.cases, [](const CaseRecord& each) { return &each; });
  if (run.is_measured()) {
    std::ranges::stable_sort(ordered, {}, &CaseRecord::number);
  }
  return ordered;
}

void for_each_row(const Run& run, const std::function<void(const Row&)>& visit) {
  const std::vector<const CaseRecord*> ordered = in_file_order(run);
  Repetitions repetitions;
  std::size_t family = 0;
  for (auto at = ordered.begin(); at != ordered.end(); ++at) {
    const CaseRecord& each = **at;
    if (each.is_ok()) {
      repetitions.push_back(&each);
      visit({each, "", run.is_measured() ? family : each.number, each.iterations, each.time_us,
             each.launch_us, each.metrics});
    }
    if (at + 1 == ordered.end() || at[1]->number != each.number) {
      if (run.is_measured() && repetitions.size() > 1) {
        visit_aggregates(repetitions, family, visit);
      }
      repetitions.clear();
      ++family;
    }
  }
}

// Google Benchmark's columns, then the metrics in alphabetical order as it has its counters, and
// then the axes. Those come last because scripts may count the columns before them.
void write_csv(const Run& run, const TextSink& sink) {
  std::map<std::string_view, const Metric*> columns;
  for (const CaseRecord& each : run.cases) {
    for (const MetricValue& figure : each.metrics) {
      columns.emplace(figure.metric->key, figure.metric);
    }
  }
  std::string header =
      "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
      "error_occurred,error_message";
  for (const auto& column : columns) {
    header += fmt::format(",\"{}\"", column.first);
  }
  sink(header + ",\"collective\",\"dtype\",\"strategy\",\"placement\",\"bytes_per_rank\"\n");
  for_each_row(run, [&](const Row& row) {
    // The format cannot mark a fraction, so cv would be read as a time.
    if (row.aggregate == "cv") {
      return;
    }
    std::string line = fmt::format("{},{},{:.15g},{:.15g},us,,,\"{}\",,", csv_quoted(row.name()),
                                   row.iterations, row.real_time, row.cpu_time, row.label(run));
    for (const auto& column : columns) {
      const auto value = row.metrics[*column.second];
      line += value ? fmt::format(",{:.15g}", *value) : ",";
    }
    const CaseId& id = row.record.id;
    sink(fmt::format("{},{},{},{},{},{}\n", line, id.collective, id.dtype, id.strategy,
                     id.placement, id.bytes_per_rank));
  });
}

}  // namespace collbench
