// Ranks sets of runs that were made under different settings. docs/tuning.md gives the method.
#pragma once

#include "collbench/tools/analysis/change.hpp"
#include "collbench/tools/analysis/environment.hpp"

namespace collbench {

struct RankedSetting {
  const RunSet* runs = nullptr;
  KeyValues variables;            // The tuning variables and versions that differ among them.
  double relative_time = 1;       // Over each shared case's best time; the geometric mean.
  std::optional<double> step_us;  // Of the model, if there is one.
  Change against_best;            // Of the step, or else of the shared cases.
  std::size_t wins = 0;
  // On any number of ranks, since the setting may be to blame.
  std::vector<const CaseRecord*> failed;
  std::size_t missing = 0;  // Cases that only other settings have.

  bool is_within_noise() const {
    return against_best.interval.low <= 1 && against_best.interval.high >= 1;
  }
};

struct CaseWinner {
  const CaseRecord* record = nullptr;
  std::size_t winner = 0;                       // A place among the settings.
  std::vector<std::optional<double>> times_us;  // Of each setting.
  bool beats_best_setting = false;              // Beyond noise.
};

struct SettingRanking {
  std::vector<RankedSetting> settings;  // Best first. Those with a failed case come last.
  std::vector<CaseWinner> cases;
  std::size_t shared_cases = 0;
  std::string step;  // The model's case, if there is one.
};

struct RankingRequest {
  std::optional<int> ranks;  // Only the cases on this many.
  std::optional<double> launch_noise;
  std::vector<double> steps_us;  // For each set, or empty without a model.
};

// The sets must outlive the result. Throws InputError if they share no case.
SettingRanking rank_settings(std::span<const RunSet> sets, const RankingRequest& request);

std::string settings_as_table(const SettingRanking& ranking);
std::string settings_as_json(const SettingRanking& ranking, const std::vector<std::string>& notes,
                             const std::vector<std::string>& warnings);

}  // namespace collbench
