#include "collbench/sources/logs/nccl_tests_row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr std::size_t kRedopCell = 3;

// Some versions leave it blank.
bool has_redop(std::span<const std::string> cells, const LogTable& table) {
  return table.has_redop_column && cells.size() > kRedopCell && !is_value(cells[kRedopCell]) &&
         cells[kRedopCell] != "-1";
}

std::optional<Reduction> logged_reduction(std::string_view cell) {
  const std::string word = lower_case(cell);
  if (const auto* const name = std::ranges::find(kReductionNames, word);
      name != kReductionNames.end()) {
    return static_cast<Reduction>(name - kReductionNames.begin());
  }
  if (word != "none") {
    throw InputError("the reduction {} is not one of ours", quote(cell));
  }
  return std::nullopt;
}

std::optional<int> logged_root(std::string_view cell) {
  const auto root = parse_digits(cell);
  if (cell != "-1" && root.value_or(kMaxRanks) >= kMaxRanks) {
    throw InputError("{} is no root", quote(cell));
  }
  return root ? std::optional(static_cast<int>(*root)) : std::nullopt;
}

// Half of the last digit of a number, which may be written as 1e+06.
double rounding_of(std::string_view cell) {
  const std::size_t end = std::min(cell.find_first_of("eE"), cell.size());
  const std::size_t decimals = end - std::min(cell.find('.'), end - 1) - 1;
  return end < cell.size() ? parse_decimal(cell).value_or(0) / 2
                           : std::pow(10, -static_cast<double>(decimals)) / 2;
}

LoggedTime logged_time(std::span<const std::string> cells, Placement placement, double bytes) {
  if (cells.size() < kCellsOfATime) {
    return {placement};
  }
  for (const std::string& cell : cells.first(kCellsOfATime)) {
    if (!is_value(cell)) {
      throw InputError("{} is no number", quote(cell));
    }
  }
  LoggedTime time{placement,
                  parse_decimal(cells[0]),
                  parse_decimal(cells[1]),
                  parse_decimal(cells[2]),
                  parse_decimal(cells[3]),
                  rounding_of(cells[1]),
                  rounding_of(cells[2])};
  if (!time.wrong && lower_case(cells[3]) != "n/a") {
    time.wrong = std::numeric_limits<double>::infinity();  // It is `inf` or `nan`.
  }
  // This finds cells that have slipped. The longest times have only two digits.
  if (time.time_us >= 1 && time.algbw &&
      std::abs(bytes / *time.time_us / 1e3 - *time.algbw) > 0.011 + 0.06 * *time.algbw) {
    throw InputError("its size, time and algbw contradict each other");
  }
  return time;
}

}  // namespace

std::optional<CollectiveId> program_in(const LogLine& line) {
  std::optional<CollectiveId> found;
  for (const Collective& collective : collectives()) {
    // One name can be the end of another.
    if (line.has(fmt::format(" {}", collective.nccl_tests_name)) ||
        line.has(fmt::format("/{}", collective.nccl_tests_name))) {
      if (std::exchange(found, collective.id)) {
        return std::nullopt;
      }
    }
  }
  return found;
}

bool is_value(std::string_view cell) {
  const std::string word = lower_case(cell);
  return parse_decimal(cell) || word == "n/a" || word == "inf" || word == "nan" || word == "-nan";
}

std::size_t first_time_cell(std::span<const std::string> cells, const LogTable& table) {
  return kRedopCell + (has_redop(cells, table) ? 1 : 0) + (table.has_root_column ? 1 : 0);
}

LoggedRow parse_row(std::span<const std::string> cells, const LogTable& table,
                    std::size_t cells_for_placement) {
  const std::size_t first = first_time_cell(cells, table);
  const auto dtype = find_dtype(cells[2]);
  if (!dtype || cells.size() < first) {
    throw InputError(dtype ? "it breaks off"
                           : fmt::format("{} is no type of ours", quote(cells[2])));
  }
  LoggedRow row{
      .bytes = parse_digits(cells[0]).value(),
      .count = parse_digits(cells[1]).value(),
      .dtype = *dtype,
      .reduction = has_redop(cells, table) ? logged_reduction(cells[kRedopCell]) : std::nullopt,
      .root = table.has_root_column ? logged_root(cells[first - 1]) : std::nullopt};
  if (std::max(row.bytes, row.count) > kMaxLayoutBytes) {
    throw InputError("its size is past the limit of 2^53 bytes");
  }
  cells = cells.subspan(first);
  for (const Placement placement : {Placement::out_of_place, Placement::in_place}) {
    row.times.push_back(logged_time(cells, placement, static_cast<double>(row.bytes)));
    cells = cells.subspan(std::min(cells.size(), cells_for_placement));
  }
  return row;
}

}  // namespace collbench
