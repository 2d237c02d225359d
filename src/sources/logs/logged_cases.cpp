#include "collbench/sources/logs/logged_cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "collbench/base/limits.hpp"
#include "collbench/sources/logs/inference.hpp"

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

// The largest difference that versions with an `error` column let pass, for each rank but one.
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

CaseId common_id(const LogTable& table, const LoggedJob& job) {
  const bool is_split =
      !listed_ranks(table).empty() && listed_ranks(table).size() < table.devices.size();
  Partition partition;
  partition.name = is_split ? "split" : "";
  partition.job_ranks = static_cast<int>(table.devices.size());
  Pacing pacing = usual_pacing(table.method);
  if (table.method == TimingMethod::nccl_tests && table.iterations > 0) {
    pacing.depth = table.iterations;
  }
  return {.collective = job.collective,
          .strategy = std::string(kGrouped.name),
          .ranks = job.ranks,
          .partition = std::make_shared<const Partition>(partition),
          .graph = table.graph,
          .pacing = pacing};
}

Counters logged_counters(const CaseId& id, const LoggedTime& time) {
  Counters counters = rate_counters(id, time.time_us.value_or(0));
  if (time.algbw) {
    counters["algbw_GBps"] = *time.algbw;
  }
  if (time.busbw && id.ranks > 1) {
    counters["busbw_GBps"] = *time.busbw;
  }
  if (time.wrong) {
    counters["wrong"] = 0;
  }
  return counters;
}

}  // namespace

std::vector<DerivedCase> cases_of(const LogTable& table, const LoggedJob& job) {
  std::vector<DerivedCase> cases;
  CaseId id = common_id(table, job);
  std::string last_row;
  int equal_rows = 0;
  for (const LoggedRow& row : table.rows) {
    const std::vector<TensorSize> sizes{logged_size(table, row, job)};
    id.dtype = row.dtype;
    id.reduction =
        describe(job.collective).reduces ? row.reduction.value_or(Reduction::sum) : Reduction::sum;
    id.root = row.root.value_or(0);
    id.placement = row.times.front().placement;
    id.layout = std::make_shared<const Layout>(Layout{derived_name(sizes), sizes});
    // Small sizes are trimmed to the same count.
    equal_rows = std::exchange(last_row, name_of(id)) == name_of(id) && !table.is_one_size
                     ? equal_rows + 1
                     : 1;
    if (equal_rows > 1) {
      id.layout = std::make_shared<const Layout>(
          Layout{fmt::format("{}#{}", id.layout->name, equal_rows), sizes});
    }
    id.bytes = message_bytes(id.operations(), id.ranks);
    for (const LoggedTime& time : row.times) {
      id.placement = time.placement;
      cases.push_back({.id = id,
                       .name = name_of(id) + table.other_settings,
                       .iterations = std::clamp<std::uint64_t>(row.iterations + table.iterations, 1,
                                                               kMaxLayoutBytes),
                       .time_us = time.time_us,
                       .counters = logged_counters(id, time),
                       .nodes = job.nodes,
                       .checked = time.wrong.has_value(),
                       .failure = logged_failure(table, row, time, job.ranks)});
    }
  }
  return cases;
}

}  // namespace collbench
