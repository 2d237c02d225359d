#include "collbench/sources/logs/logged_cases.hpp"

#include <fmt/format.h>

#include <cmath>

#include "collbench/base/limits.hpp"
#include "collbench/core/case/case.hpp"
#include "collbench/sources/logs/listed_ranks.hpp"

namespace collbench {
namespace {

// OSU gives one rank's bytes, but for a reduce-scatter the whole vector's, which it may split
// unevenly.
TensorSize logged_size(const LogTable& table, const LoggedRow& row, const LoggedJob& job) {
  if (table.method != TimingMethod::osu) {
    return row.count;
  }
  const std::uint64_t elements = row.bytes / info(row.dtype).bytes;
  const auto ranks = static_cast<std::uint64_t>(job.ranks);
  if (job.collective != CollectiveId::reducescatter) {
    return elements;
  }
  if (table.splits_evenly || elements % ranks == 0) {
    return elements / ranks;
  }
  std::vector<std::uint64_t> shards(ranks, elements / ranks);
  std::fill_n(shards.begin(), elements % ranks, elements / ranks + 1);
  return TensorSize::uneven(shards);
}

// Old versions print the largest difference in an `error` column, and accept up to this tolerance
// times (ranks - 1).
double old_tolerance(DType dtype) {
  return dtype == DType::float32   ? 1e-5
         : dtype == DType::float64 ? 1e-12
         : info(dtype).is_float()  ? 1e-2
                                   : 0;
}

std::optional<Failure> logged_failure(const LogTable& table, const LoggedRow& row,
                                      const LoggedTime& time, int ranks) {
  const double wrong = time.wrong.value_or(0);
  if (std::isinf(wrong) || (wrong > 0 && table.method == TimingMethod::osu)) {
    return Failure{fmt::format("it failed validation in line {} of the log", row.line)};
  }
  if (wrong > 0 && table.counts_wrong) {
    return Failure{
        fmt::format("it failed validation in line {} of the log: {:.0f} elements were wrong",
                    row.line, wrong),
        static_cast<std::uint64_t>(std::min<double>(wrong, kMaxLayoutBytes))};
  }
  if (table.passed != true && wrong > old_tolerance(row.dtype) * (ranks - 1)) {
    return Failure{fmt::format(
        "it failed validation in line {} of the log: an element was off by {}", row.line, wrong)};
  }
  if (!time.time_us) {
    return Failure{fmt::format("line {} of the log has no time for it", row.line)};
  }
  return std::nullopt;
}

Case common_case(const LogTable& table, const LoggedJob& job) {
  const Partition partition{.name = is_split(table) ? "split" : "",
                            .groups = {std::vector<int>(static_cast<std::size_t>(job.ranks))},
                            .job_ranks = least_job_ranks(table)};
  Case spec{BatchCase{job.collective}, std::make_shared<const Partition>(partition),
            usual_pacing(table.method)};
  std::get<BatchCase>(spec.kind).strategy.recorded = table.graph;
  if (table.method == TimingMethod::nccl_tests && table.iterations > 0) {
    spec.pacing.depth = table.iterations;
  }
  return spec;
}

// The bandwidths keep the values that the log printed.
CaseRecord logged_case(CaseId id, const LogTable& table, const LoggedRow& row,
                       const LoggedTime& time) {
  append(id.settings, table.other_settings);
  CaseRecord record{.id = id, .checked = time.wrong.has_value()};
  if (const auto failure = logged_failure(table, row, time, id.ranks)) {
    record.status = CaseStatus::failed;
    record.failure = *failure;
    record.logged_us = time.time_us;
    return record;
  }
  record.iterations =
      std::clamp<std::uint64_t>(row.iterations + table.iterations, 1, kMaxLayoutBytes);
  record.time_us = *time.time_us;
  record.metrics = rate_metrics(id, record.time_us);
  record.metrics.set("algbw_GBps", time.algbw);
  record.metrics.set("busbw_GBps", id.ranks > 1 ? time.busbw : std::nullopt);
  record.metrics.set("wrong", record.checked ? std::optional(0.0) : std::nullopt);
  return record;
}

}  // namespace

std::vector<CaseRecord> cases_of(const LogTable& table, const LoggedJob& job) {
  std::vector<CaseRecord> cases;
  Case spec = common_case(table, job);
  auto& batch = std::get<BatchCase>(spec.kind);
  std::string last_row;
  int equal_rows = 0;
  for (const LoggedRow& row : table.rows) {
    const std::vector<TensorSize> sizes{logged_size(table, row, job)};
    batch.dtype = row.dtype;
    batch.reduction =
        describe(job.collective).reduces ? row.reduction.value_or(Reduction::sum) : Reduction::sum;
    batch.root = row.root.value_or(0);
    batch.placement = row.times.front().placement;
    batch.layout = std::make_shared<const Layout>(Layout{derived_name(sizes), sizes});
    // nccl-tests trims small sizes to the same count. Such rows get names of their own.
    const std::string name = name_of(spec);
    equal_rows = std::exchange(last_row, name) == name && !table.is_one_size ? equal_rows + 1 : 1;
    if (equal_rows > 1) {
      batch.layout = std::make_shared<const Layout>(
          Layout{fmt::format("{}#{}", batch.layout->name, equal_rows), sizes});
    }
    for (const LoggedTime& time : row.times) {
      batch.placement = time.placement;
      cases.emplace_back(logged_case(identify(spec), table, row, time)).nodes = job.nodes;
    }
  }
  return cases;
}

}  // namespace collbench
