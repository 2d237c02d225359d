#include "collbench/app/options/option_values.hpp"

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "collbench/backends/tuner/table.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/results/tuning_variables.hpp"

namespace collbench {
namespace {

// `everything` is the word that stands for all the values.
template <typename Value, typename Read>
Selection<Value> read_list(std::string_view list, std::string_view everything,
                           const std::vector<Value>& all, Read read) {
  Selection<Value> selection;
  for (const std::string_view item : split(list, ',')) {
    const bool is_all = lower_case(trim(item)) == everything;
    selection.all = selection.all || is_all;
    for (const Value& value : is_all ? all : std::vector{read(item)}) {
      add_once(selection.values, value);
    }
  }
  return selection;
}

template <typename Value>
Selection<Value> choose_many(std::string_view list, const Choices<Value>& choices,
                             std::string_view everything) {
  return read_list(list, everything, mapped(choices, &Choices<Value>::value_type::second),
                   [&](std::string_view item) { return choose(item, choices, everything); });
}

int read_rank(std::string_view text) {
  const auto number = parse_digits(trim(text));
  if (!number || *number > INT_MAX) {
    throw InputError("{} is not a number from 0; write a list as 0,1,2", quote(text));
  }
  return static_cast<int>(*number);
}

template <typename Read>
Selection<std::string> read_library_list(std::string_view list, Read read) {
  return read_list<std::string>(list, "all", {""}, [&](std::string_view item) {
    const std::string name = lower_case(trim(item));
    return name == kLibrarysOwn ? std::string() : std::string(read(name));
  });
}

}  // namespace

std::vector<std::uint64_t> read_byte_list(std::string_view list) {
  std::vector<std::uint64_t> sizes;
  for (const std::string_view item : split(list, ',')) {
    add_once(sizes, read_bytes(item, false));
  }
  return sizes;
}

DType read_wire_dtype(std::string_view text) {
  if (const auto dtype = find_dtype(text); dtype && info(*dtype).is_float()) {
    return *dtype;
  }
  refuse_choice(text, mapped(filtered(kDTypes, &DTypeInfo::is_float), &DTypeInfo::name));
}

std::vector<int> read_devices(std::string_view list) {
  return mapped(split(list, ','), read_rank);
}

Selection<DType> read_dtypes(std::string_view list) {
  return read_list(list, "all", mapped(kDTypes, &DTypeInfo::dtype), [](std::string_view item) {
    const auto dtype = find_dtype(item);  // Unlike choose(), it knows aliases such as `half`.
    return dtype ? *dtype : choose(item, choices_of(kDTypes, &DTypeInfo::name), "all").dtype;
  });
}

Selection<Reduction> read_reductions(std::string_view list) {
  if (lower_case(trim(list)) == "mulsum") {
    throw InputError(
        "nccl-tests' mulsum is not supported; use avg, which NCCL runs with the same kernel for "
        "floats");
  }
  return choose_many(list, choices_of(kReductions, [](Reduction each) { return name_of(each); }),
                     "all");
}

// nccl-tests writes -1 for all.
Selection<int> read_roots(std::string_view list) {
  return read_list<int>(trim(list) == "-1" ? "all" : list, "all", {}, read_rank);
}

Selection<Placement> read_placements(std::string_view list) {
  return choose_many<Placement>(
      list, {{"in", Placement::in_place}, {"out", Placement::out_of_place}}, "both");
}

Selection<Strategy> read_strategies(std::string_view list) {
  return choose_many(list, choices_of(kStrategies, &Strategy::name), "all");
}

Selection<std::string> read_algorithms(std::string_view list) {
  return read_library_list(list, [](const std::string& name) {
    if (name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") < name.size()) {
      throw InputError("{} is no algorithm's name; write a list as ring,tree, or use all",
                       quote(name));
    }
    // NCCL_ALGO writes its names without the underscores.
    const auto* const own = std::ranges::find(tuner::kAlgorithms, name, [](std::string_view each) {
      return joined(split(each, '_'), "");
    });
    return own == tuner::kAlgorithms.end() ? name : std::string(*own);
  });
}

Selection<std::string> read_protocols(std::string_view list) {
  return read_library_list(list, [](std::string_view name) {
    return choose(name, choices_of(tuner::kProtocols, std::identity()), "auto, all");
  });
}

Selection<std::string> read_ctas(std::string_view list) {
  return read_library_list(list, [](std::string_view count) {
    return std::to_string(read_count(count, 1, tuner::kMostChannels));
  });
}

std::uint64_t read_compute_time(std::string_view text) {
  const std::uint64_t time_us = parse_digits(trim(text)).value_or(0);
  if (!text.empty() && (time_us == 0 || time_us > kMaxComputeMicroseconds)) {
    throw InputError(
        "{} is not a whole number of microseconds from 1 to the limit of {}; write 2 ms as 2000",
        quote(text), kMaxComputeMicroseconds);
  }
  return time_us;
}

double read_duration(std::string_view text) {
  const Choices<double> units{{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
  const auto [digits, written] = split_quantity(text);
  const auto unit =
      std::ranges::find(units, lower_case(written), &Choices<double>::value_type::first);
  const double number = parse_decimal(digits).value_or(0);
  if (number == 0 || unit == units.end()) {
    throw InputError("{} is no duration; write it like 90s, 10m or 1h", quote(trim(text)));
  }
  return number * unit->second;
}

void read_min_time(const std::string& text, Schedule& schedule) {
  std::string_view number = trim(text);
  if (number.ends_with('x')) {
    const std::uint64_t repeats = read_count(number.substr(0, number.size() - 1), 1, kMaxRepeats);
    schedule.repeats = schedule.repeats.value_or(repeats);
    if (schedule.repeats != repeats && !is_from_environment("--benchmark_min_time", text)) {
      throw InputError("it gives another number of repeats than --repeat; drop one of them");
    }
    return;
  }
  if (number.ends_with('s')) {
    number.remove_suffix(1);
  }
  schedule.min_time_seconds =
      read_decimal(number, "a time; write seconds as 0.5 or 0.5s, or repeats as 100x");
}

KeyValues read_context(std::string_view list) {
  KeyValues context;
  for (const std::string_view item : split(list, ',')) {
    const auto equals = item.find('=');
    const std::string_view key = trim(item.substr(0, equals));
    if (equals == std::string_view::npos || key.empty() || !is_printable(key)) {
      throw InputError("{} is not KEY=VALUE; commas separate the pairs", quote(item));
    }
    const auto has_key = [&](const auto& entry) { return entry.first == key; };
    // The list of tuning variables grows, and a script may already pass one of them here. That is a
    // conflict only if the environment gives it another value.
    const char* const recorded =
        is_tuning_variable(key) ? std::getenv(std::string(key).c_str()) : nullptr;
    if (is_reserved_context_key(key) ||
        (recorded != nullptr && recorded != item.substr(equals + 1)) ||
        std::ranges::any_of(context, has_key)) {
      throw InputError("the key {} is already in use; choose another", quote(key));
    }
    context.emplace_back(key, item.substr(equals + 1));
  }
  return context;
}

}  // namespace collbench
