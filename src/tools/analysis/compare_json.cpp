#include "collbench/results/json_writer.hpp"
#include "collbench/tools/analysis/compare_output.hpp"

namespace collbench {
namespace {

void write_percentages(JsonWriter& json, const Change& change) {
  json.field("change_pct", 100 * (change.ratio() - 1));
  json.field("change_low_pct", 100 * (change.interval.low - 1));
  json.field("change_high_pct", 100 * (change.interval.high - 1));
}

}  // namespace

std::string changes_as_json(const RunChanges& changes, const std::vector<std::string>& warnings) {
  std::vector<std::string> all_warnings = changes.cautions;
  append(all_warnings, warnings);
  std::string text;
  JsonWriter json(appending_to(text));
  json.document([&] {
    json.field("old", changes.old_path);
    json.field("new", changes.new_path);
    json.field("threshold_pct", 100 * changes.settings.threshold);
    json.field("regressions", changes.regressions());
    json.objects("shifts", changes.shifts, [&](const Shift& shift) {
      json.field("scope", shift.part.empty() ? "whole run" : shift.part);
      json.field("cases", shift.cases.size());
      json.field("verdict", name_of(shift.change.verdict));
      write_percentages(json, shift.change);
      json.field("noise", shift.change.assumes_noise ? "assumed" : "measured");
    });
    json.objects("cases", changes.cases, [&](const ComparedCase& each) {
      const Change& change = each.change;
      json.field("name", each.record->name);
      json.field("bytes", each.record->bytes());
      json.field("verdict", name_of(change.verdict));
      json.field("old_us", change.old_us);
      json.field("new_us", change.new_us);
      write_percentages(json, change);
      json.field("old_launches", each.old_launches);
      json.field("new_launches", each.new_launches);
      json.field("noise", change.assumes_noise ? "assumed" : "measured");
    });
    json.objects("apart", changes.apart, [&](const CaseApart& each) {
      json.field("name", each.name);
      json.field("status", name_of(each.kind));
      json.field("reason", each.reason);
      json.field("regression", each.is_regression());
    });
    json.objects("environment", changes.environment, [&](const EnvironmentRow& row) {
      json.field("key", row.key);
      json.field("old", row.values[0]);
      json.field("new", row.values[1]);
    });
    json.field("warnings", all_warnings);
  });
  return text;
}

}  // namespace collbench
