#include "collbench/sources/logs/log_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"

namespace collbench {
namespace {

void require_few_enough(std::size_t cases) {
  if (cases > kMaxCases) {
    throw InputError("it is past the limit of {} cases; split it", kMaxCases);
  }
}

}  // namespace

void LogTable::set_calls(std::uint64_t aggregated, std::uint64_t offset) {
  if (aggregated > 1) {
    other_settings.emplace_back("agg", std::to_string(aggregated));
  }
  if (offset > 0) {
    other_settings.emplace_back("unalign", std::to_string(offset));
  }
}

LogTable& BenchmarkLog::begin_table(const LogLine& line, TimingMethod method) {
  require_few_enough(tables.size() + 1);
  return tables.emplace_back(LogTable{.line = line.number(), .method = method});
}

void BenchmarkLog::add_row(LoggedRow row) {
  // In a shorter time, the largest size would have a bandwidth that no result file may hold.
  constexpr double kShortestUs = 1e-4;
  for (const LoggedTime& time : row.times) {
    if (time.time_us > 0 && time.time_us < kShortestUs) {
      return leave_out(row.line, "its time is too short to be real");
    }
    if (std::max({time.time_us, time.algbw, time.busbw}) > kMaxFigure) {
      return leave_out(row.line, "its time or bandwidth is too large to be real");
    }
  }
  require_few_enough(rows += row.times.size());
  tables.back().rows.push_back(std::move(row));
}

void BenchmarkLog::record(std::string_view key, std::string_view value) {
  constexpr std::size_t kLongestList = 1000;
  const auto known = std::ranges::find(context, key, &KeyValues::value_type::first);
  if (known == context.end()) {
    context.emplace_back(key, value);
  } else if (known->second.size() < kLongestList &&
             fmt::format(" | {} | ", known->second).find(fmt::format(" | {} | ", value)) ==
                 std::string::npos) {
    known->second += fmt::format(" | {}", value);
  }
}

void BenchmarkLog::record_nccl_version(std::uint64_t code) {
  record("nccl_version", fmt::format("{}.{}.{}", code / 10'000, code / 100 % 100, code % 100));
}

void BenchmarkLog::leave_out(std::size_t line, std::string_view cause) {
  leave_out(fmt::format("line {}", line), cause);
}

void BenchmarkLog::leave_out(std::string_view place, std::string_view cause) {
  constexpr std::size_t kMostNamed = 20;
  if (timing_warnings.size() < kMostNamed) {
    timing_warnings.push_back({"left_out", fmt::format("{} is left out: {}", place, cause)});
  } else if (timing_warnings.size() == kMostNamed) {
    timing_warnings.push_back({"left_out", fmt::format("more is left out from {} on", place)});
  }
}

}  // namespace collbench
