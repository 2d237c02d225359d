#include "collbench/app/option_values.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "collbench/app/run_info.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/workload/errors.hpp"
#include "collbench/workload/limits.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

template <typename Value>
using Choices = std::vector<std::pair<std::string_view, Value>>;

template <typename Value>
Value choose(std::string_view text, const Choices<Value>& choices, std::string_view also = "") {
  std::vector<std::string_view> names;
  for (const auto& choice : choices) {
    if (lower_case(trim(text)) == choice.first) {
      return choice.second;
    }
    names.push_back(choice.first);
  }
  if (!also.empty()) {
    names.push_back(also);
  }
  throw InputError(fmt::format("{} is not supported; use {}{}", quote(text),
                               names.size() > 1 ? "one of: " : "", fmt::join(names, ", ")));
}

// Reads a list into positions in a table of `size` entries.
template <typename Find>
std::vector<std::size_t> read_list(std::string_view list, std::string_view everything,
                                   std::size_t size, Find find) {
  std::vector<std::size_t> chosen;
  const auto add = [&](std::size_t position) {
    if (std::ranges::find(chosen, position) == chosen.end()) {
      chosen.push_back(position);
    }
  };
  for (const std::string_view item : split(list, ',')) {
    if (lower_case(trim(item)) != everything) {
      add(find(item));
      continue;
    }
    for (std::size_t position = 0; position < size; ++position) {
      add(position);
    }
  }
  return chosen;
}

template <typename Value>
std::vector<Value> choose_many(std::string_view list, const Choices<Value>& choices,
                               std::string_view everything) {
  Choices<std::size_t> positions;
  for (const auto& choice : choices) {
    positions.emplace_back(choice.first, positions.size());
  }
  const auto find = [&](std::string_view item) { return choose(item, positions, everything); };
  std::vector<Value> values;
  for (const std::size_t position : read_list(list, everything, choices.size(), find)) {
    values.push_back(choices[position].second);
  }
  return values;
}

}  // namespace

std::uint64_t read_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = parse_digits(trim(text));
  if (!count || *count < least || *count > most) {
    throw InputError(fmt::format("{} is not a whole number from {} to the limit of {}", quote(text),
                                 least, most));
  }
  return *count;
}

BackendChoice read_backend(std::string_view text) {
  return choose<BackendChoice>(text, {{"auto", BackendChoice::automatic},
                                      {"nccl", BackendChoice::nccl},
                                      {"mpi", BackendChoice::mpi}});
}

Format read_format(std::string_view text) {
  return choose<Format>(
      text, {{"console", Format::console}, {"json", Format::json}, {"csv", Format::csv}});
}

Allocation read_allocation(std::string_view text) {
  return choose<Allocation>(text,
                            {{"once", Allocation::once}, {"per-repeat", Allocation::per_repeat}});
}

void read_reduction(std::string_view text) {
  choose<bool>(text, {{"sum", true}});
}

std::string read_file_name(const std::string& text) {
  if (text.empty()) {
    throw InputError("the file name is empty; give one, or drop the option");
  }
  // As when a script's variable for the name was empty.
  if (text.starts_with('-')) {
    throw InputError(
        fmt::format("{} looks like an option; put ./ before a file of that name, or use "
                    "--benchmark_format for standard output",
                    quote(text)));
  }
  return text;
}

std::vector<DType> read_dtypes(std::string_view list) {
  const auto find = [](std::string_view item) {
    return static_cast<std::size_t>(parse_dtype(item));
  };
  std::vector<DType> dtypes;
  for (const std::size_t position : read_list(list, "all", kDTypes.size(), find)) {
    dtypes.push_back(kDTypes.at(position).dtype);
  }
  return dtypes;
}

std::vector<Strategy> read_strategies(std::string_view list) {
  Choices<Strategy> choices;
  for (const Strategy& strategy : kStrategies) {
    choices.emplace_back(strategy.name, strategy);
  }
  return choose_many(list, choices, "all");
}

std::vector<Placement> read_placements(std::string_view list) {
  return choose_many<Placement>(
      list, {{"in", Placement::in_place}, {"out", Placement::out_of_place}}, "both");
}

void read_min_time(std::string_view text, Schedule& schedule) {
  std::string_view number = trim(text);
  if (number.ends_with('x')) {
    schedule.repeats = read_count(number.substr(0, number.size() - 1), 1, kMaxRepeats);
    return;
  }
  if (number.ends_with('s')) {
    number.remove_suffix(1);
  }
  double seconds = 0;
  const char* const end = number.data() + number.size();
  const auto parsed = std::from_chars(number.data(), end, seconds);
  if (parsed.ec != std::errc{} || parsed.ptr != end || !std::isfinite(seconds) || seconds < 0) {
    throw InputError(fmt::format(
        "{} is not a time; write seconds as 0.5 or 0.5s, or repeats as 100x", quote(text)));
  }
  schedule.min_time_seconds = seconds;
}

KeyValues read_context(std::string_view list) {
  KeyValues context;
  for (const std::string_view item : split(list, ',')) {
    const auto equals = item.find('=');
    const std::string_view key = trim(item.substr(0, equals));
    if (equals == std::string_view::npos || key.empty() || !is_printable(key)) {
      throw InputError(fmt::format("{} is not KEY=VALUE; commas separate the pairs", quote(item)));
    }
    const auto has_key = [&](const auto& entry) { return entry.first == key; };
    if (is_reserved_context_key(key) || is_tuning_variable(key) ||
        std::ranges::any_of(context, has_key)) {
      throw InputError(fmt::format("the key {} is already in use; choose another", quote(key)));
    }
    context.emplace_back(key, item.substr(equals + 1));
  }
  return context;
}

}  // namespace collbench
