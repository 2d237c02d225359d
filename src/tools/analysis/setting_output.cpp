#include "collbench/base/text.hpp"
#include "collbench/results/columns.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/json_writer.hpp"
#include "collbench/tools/analysis/setting_ranking.hpp"

namespace collbench {
namespace {

double ratio_to_best(const RankedSetting& setting, const SettingRanking& ranking) {
  const RankedSetting& best = ranking.settings.front();
  return setting.step_us ? *setting.step_us / best.step_us.value()
                         : setting.relative_time / best.relative_time;
}

std::string verdict_on(const SettingRanking& ranking) {
  const RankedSetting& best = ranking.settings.front();
  if (!best.failed.empty()) {
    return "No setting is safe to deploy: each has a failed case.";
  }
  std::vector<std::size_t> ties;
  std::vector<std::size_t> unsafe;
  for (std::size_t place = 1; place < ranking.settings.size(); ++place) {
    if (!ranking.settings[place].failed.empty()) {
      unsafe.push_back(place + 1);
    } else if (ranking.settings[place].is_within_noise()) {
      ties.push_back(place + 1);
    }
  }
  const auto sentence = [](std::string_view start, const std::vector<std::size_t>& places) {
    return places.empty() ? "" : fmt::format(" {} #{}.", start, joined(places, ", #"));
  };
  const std::string cases =
      fmt::format("the {} that all share", count_of(ranking.shared_cases, "case"));
  return fmt::format("The best setting for {} is {}.{}{}",
                     ranking.step.empty() ? cases : ranking.step, readable(best.runs->path()),
                     sentence("Noise between launches could explain its lead over", ties),
                     sentence("Ranked last, for a failed case:", unsafe));
}

std::string settings_table(const SettingRanking& ranking) {
  const std::optional<double> best_us = ranking.settings.front().step_us;
  const TimeUnit unit = TimeUnit::suiting(best_us.value_or(0));
  std::vector<Cells> rows{{"#", best_us ? unit.heading("predicted") : "", "time vs #1", "cases won",
                           "missing", "failed"}};
  std::string details;
  for (const RankedSetting& each : ranking.settings) {
    const std::size_t place = rows.size();
    rows.push_back({std::to_string(place), each.step_us ? unit.figure(*each.step_us) : "",
                    fmt::format("{:.3f}x", ratio_to_best(each, ranking)), std::to_string(each.wins),
                    std::to_string(each.missing), std::to_string(each.failed.size()),
                    readable(each.runs->path())});
    const auto assignment = [](const auto& entry) {
      return entry.first + "=" + readable(entry.second);
    };
    if (!each.variables.empty()) {
      details +=
          fmt::format("#{} has {}\n", place, joined(mapped(each.variables, assignment), " "));
    }
    if (!each.failed.empty()) {
      details += fmt::format("#{} failed {}: {}\n", place, each.failed.front()->name,
                             readable(each.failed.front()->failure.reason));
    }
  }
  return in_columns(rows, 1) + (details.empty() ? "" : "\n" + details);
}

std::string winner_cell(const CaseWinner& each) {
  const std::optional<double> best_us = each.times_us.front();
  return each.winner == 0 || !best_us
             ? fmt::format("#{}", each.winner + 1)
             : fmt::format("#{} {:.2f}x{}", each.winner + 1, *best_us / *each.times_us[each.winner],
                           each.beats_best_setting ? "*" : "");
}

// A row for each size, and a column for each number of ranks.
std::string winners_table(const std::vector<CaseWinner>& cases) {
  std::map<std::pair<double, std::string>, std::map<int, std::string>> cells;
  std::set<int> counts;
  for (const CaseWinner& each : cases) {
    const CaseRecord& record = *each.record;
    const std::string size = record.metrics["tensors"] == 1 ? short_bytes(record.bytes(), false)
                                                            : record.id.layout->name;
    cells[{record.bytes(), size}][record.id.ranks] = winner_cell(each);
    counts.insert(record.id.ranks);
  }
  std::vector<Cells> rows{{"size"}};
  append(rows.front(), mapped(counts, [](int ranks) { return count_of(ranks, "rank"); }));
  for (auto& row : cells) {
    append(rows.emplace_back(Cells{row.first.second}), mapped(counts, [&](int ranks) {
             return row.second.try_emplace(ranks, kUndefined).first->second;
           }));
  }
  return in_columns(rows, rows.front().size());
}

}  // namespace

std::string settings_as_table(const SettingRanking& ranking) {
  std::string text = fmt::format(
      "{}\n\n{}\nThe fastest setting for each size follows, with its speed over #1. A * marks a "
      "lead beyond noise.\n",
      verdict_on(ranking), settings_table(ranking));
  const auto series_of = [](const CaseWinner& each) {
    return name_of(each.record->id, {"layout", "ranks"});
  };
  for (const std::vector<CaseWinner>& series : grouped_by(ranking.cases, series_of)) {
    text += fmt::format("\n{}\n{}", series_of(series.front()), winners_table(series));
  }
  return text;
}

std::string settings_as_json(const SettingRanking& ranking, const std::vector<std::string>& notes,
                             const std::vector<std::string>& warnings) {
  std::string text;
  JsonWriter json(appending_to(text));
  json.document([&] {
    json.field("verdict", verdict_on(ranking));
    json.field_if_any("step", ranking.step);
    json.field("shared_cases", ranking.shared_cases);
    json.objects("settings", ranking.settings, [&](const RankedSetting& each) {
      json.field("path", each.runs->path());
      json.field("step_us", each.step_us);
      json.field("ratio_to_best", ratio_to_best(each, ranking));
      json.field("within_noise_of_best",
                 &each != ranking.settings.data() && each.is_within_noise());
      json.field("wins", each.wins);
      json.field("missing", each.missing);
      json.field("failed", mapped(each.failed, &CaseRecord::name));
      json.field("variables", [&] {
        for (const auto& entry : each.variables) {
          json.field(entry.first, entry.second);
        }
      });
    });
    json.objects("sizes", ranking.cases, [&](const CaseWinner& each) {
      json.field("name", each.record->name);
      json.field("collective", each.record->id.collective);
      json.field("ranks", each.record->id.ranks);
      json.field("bytes", static_cast<std::uint64_t>(each.record->bytes()));
      json.field("winner", ranking.settings[each.winner].runs->path());
      json.field("beats_best_setting", each.beats_best_setting);
      json.field("times_us", each.times_us);
    });
    json.field("notes", notes);
    json.field("warnings", warnings);
  });
  return text;
}

}  // namespace collbench
