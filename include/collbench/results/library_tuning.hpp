// What --tune-library has found.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collbench/core/workload/library_choice.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {

class JsonWriter;

// The rounds of one launch can agree to a thousandth, and the next launch does not. So a gain's
// interval is widened by this factor each way, and a smaller gain is never advised.
inline constexpr double kLaunchAllowance = 1.03;

inline std::optional<Speedup> with_launch_allowance(std::optional<Speedup> gain) {
  if (gain && gain->interval) {
    gain->interval = {gain->interval->low / kLaunchAllowance,
                      gain->interval->high * kLaunchAllowance};
  }
  return gain;
}

inline bool is_worth_deploying(const std::optional<Speedup>& gain) {
  return gain && with_launch_allowance(gain)->is_clear_gain();
}

// The times are of one call, or of one layout.
struct TunedSize {
  std::string label;
  LibraryCall kind;
  std::uint64_t bytes = 0;
  double calls = 1;  // In a step.
  double default_us = 0;
  std::vector<LibraryUse> default_uses;
  LibraryChoice fastest;
  double fastest_us = 0;
  std::optional<Speedup> speedup;
};

struct LeftOutChoice {
  LibraryChoice choice;
  std::string reason;
};

struct LibraryTuning {
  std::string workload;  // Such as "the whole step".
  std::size_t candidates = 0;
  std::vector<LeftOutChoice> left_out;
  std::vector<TunedSize> sizes;

  // The best settings that could be deployed, whether or not they are then advised.
  LibraryRules rules;
  bool takes_table = false;
  bool is_by_size = false;
  double default_us = 0;  // These three are of the whole workload, under those rules.
  double tuned_us = 0;
  std::optional<Speedup> gain;                // Both gains have the allowance for another launch.
  std::optional<Speedup> gain_where_changed;  // Only if the rules leave some of the cases alone.
  bool has_failed = false;                    // Some data was wrong, or a case had no time.

  std::string env_file;
  std::vector<std::string> variables;
  std::vector<std::string> cautions;

  bool advises_change() const {
    return !has_failed && gain && gain_where_changed.value_or(*gain).is_clear_gain();
  }
};

// The distinct choices, such as "ring/ll/2, ring/simple/16".
std::string uses_text(std::span<const LibraryUse> uses);

// What to do, such as "ring for allgather" or "keep the defaults".
std::string use_text(const LibraryTuning& tuning);
// The gain in one sentence, or why the defaults stay.
std::string verdict_text(const LibraryTuning& tuning);
std::string library_tuning_text(const LibraryTuning& tuning);

void write_uses(JsonWriter& json, std::span<const LibraryUse> uses);
void write_library_tuning(JsonWriter& json, const LibraryTuning& tuning);

}  // namespace collbench
