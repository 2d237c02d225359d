#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "collbench/tools/analysis/compare_output.hpp"

namespace collbench {

std::string changes_as_json(const RunChanges& changes, const std::vector<std::string>& warnings) {
  using Json = nlohmann::json;
  Json document{{"old", changes.old_path},
                {"new", changes.new_path},
                {"threshold_pct", 100 * changes.settings.threshold},
                {"regressions", changes.regressions()},
                {"cases", Json::array()},
                {"apart", Json::array()},
                {"environment", Json::array()},
                {"warnings", changes.cautions}};
  for (const ComparedCase& each : changes.cases) {
    const Change& change = each.change;
    document["cases"].push_back({{"name", each.name},
                                 {"bytes", each.bytes},
                                 {"verdict", name_of(change.verdict)},
                                 {"old_us", change.old_us},
                                 {"new_us", change.new_us},
                                 {"change_pct", 100 * (change.ratio() - 1)},
                                 {"change_low_pct", 100 * (change.interval.low - 1)},
                                 {"change_high_pct", 100 * (change.interval.high - 1)},
                                 {"old_launches", each.old_launches},
                                 {"new_launches", each.new_launches},
                                 {"noise", change.assumes_noise ? "assumed" : "measured"}});
  }
  for (const CaseApart& each : changes.apart) {
    document["apart"].push_back({{"name", each.name},
                                 {"status", name_of(each.kind)},
                                 {"reason", each.reason},
                                 {"regression", each.is_regression()}});
  }
  for (const EnvironmentRow& row : changes.environment) {
    document["environment"].push_back(
        {{"key", row.key}, {"old", row.values[0]}, {"new", row.values[1]}});
  }
  for (const std::string& warning : warnings) {
    document["warnings"].push_back(warning);
  }
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace collbench
