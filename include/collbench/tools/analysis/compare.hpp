#pragma once

#include "collbench/tools/analysis/change.hpp"
#include "collbench/tools/analysis/environment.hpp"
#include "collbench/tools/analysis/shift.hpp"

namespace collbench {

struct CompareSettings {
  double threshold = 0.05;
  std::optional<double> launch_noise;
};

struct ComparedCase {
  const CaseRecord* record;  // From NEW's typical launch.
  std::size_t old_launches = 0;
  std::size_t new_launches = 0;
  Change change;
};

// Why a case could not be compared. The first two are regressions.
enum class Apart : std::uint8_t {
  newly_failed,
  lost,
  failed,
  fixed,
  skipped,
  missing,
  added,
  incomparable
};

std::string_view name_of(Apart kind);

struct CaseApart {
  std::string name;
  Apart kind;
  std::string reason;
  bool is_shared = false;  // Both sides have it.

  bool is_regression() const { return kind <= Apart::lost; }
};

struct RunChanges {
  std::string old_path;
  std::string new_path;
  CompareSettings settings;
  LaunchNoise noise;
  std::vector<ComparedCase> cases;
  std::vector<Shift> shifts;                // Their places are those in `cases`.
  std::vector<CaseApart> apart;             // Sorted by kind.
  std::vector<EnvironmentRow> environment;  // Only the rows that differ.
  std::vector<std::string> cautions;        // About the comparison, and not the runs' own warnings.

  std::size_t count(Verdict verdict) const;
  // A slower shift counts as one, unless one of its cases is counted already.
  std::size_t regressions() const;
  // Such as "1 slower, 18 same, 1 unclear, 2 missing".
  std::string tally() const;
};

LaunchTimes launch_times(const CaseLaunches& launches);

RunChanges compare_runs(const RunSet& old_set, const RunSet& new_set,
                        const CompareSettings& settings);

}  // namespace collbench
