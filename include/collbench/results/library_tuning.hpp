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

// No setting is advised unless the lower end of its gain's interval is above this. Smaller gains do
// not outlast the next launch, and each setting is one more thing for a site to maintain.
inline constexpr double kLeastLibraryGain = 1.02;

inline bool is_worth_deploying(const std::optional<Speedup>& gain) {
  return gain && gain->interval && gain->interval->low > kLeastLibraryGain;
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
  bool is_by_size = false;
  double default_us = 0;  // These three are of the whole workload, under those rules.
  double tuned_us = 0;
  std::optional<Speedup> gain;
  std::optional<Speedup> gain_where_changed;  // Only if the rules leave some of the cases alone.
  bool has_failed = false;                    // Some data was wrong, or a case had no time.

  std::string env_file;
  std::vector<std::string> variables;
  std::vector<std::string> cautions;

  bool advises_change() const {
    return !has_failed && is_worth_deploying(gain_where_changed ? gain_where_changed : gain);
  }
};

// The distinct choices, such as "ring/ll/2, ring/simple/16".
std::string uses_text(std::span<const LibraryUse> uses);

// The gain in one sentence, or why the defaults stay.
std::string verdict_text(const LibraryTuning& tuning);
std::string library_tuning_text(const LibraryTuning& tuning);

void write_uses(JsonWriter& json, std::span<const LibraryUse> uses);
void write_library_tuning(JsonWriter& json, const LibraryTuning& tuning);

}  // namespace collbench
