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

LogTable& BenchmarkLog::begin_table(const LogLine& line, TimingMethod method) {
  require_few_enough(tables.size() + 1);
  return tables.emplace_back(LogTable{.line = line.number(), .method = method});
}

void BenchmarkLog::add_row(LoggedRow row) {
  // A bandwidth would overflow.
  static constexpr double kShortestUs = 1e-6;
  if (std::ranges::any_of(row.times, [](const LoggedTime& time) {
        return time.time_us > 0 && time.time_us < kShortestUs;
      })) {
    return leave_out(row.line, "its time is too short to be real");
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

void BenchmarkLog::leave_out(std::size_t line, std::string_view cause) {
  constexpr std::size_t kMostNamed = 20;
  if (timing_warnings.size() < kMostNamed) {
    timing_warnings.push_back({"left_out", fmt::format("line {} is left out: {}", line, cause)});
  } else if (timing_warnings.size() == kMostNamed) {
    timing_warnings.push_back({"left_out", fmt::format("more is left out from line {} on", line)});
  }
}

}  // namespace collbench
