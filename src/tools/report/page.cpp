#include "collbench/tools/report/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "collbench/base/text.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

// File names, or where those repeat, what differs in the paths.
std::vector<std::string> run_labels(std::span<const RunSet> sets) {
  std::vector<std::string> paths;
  std::vector<std::string> names;
  for (const RunSet& set : sets) {
    std::string& path = paths.emplace_back(readable(set.path()));
    path.resize(path.size() - (path.ends_with(".json") ? 5 : path.ends_with('/') ? 1 : 0));
    names.push_back(path.substr(path.rfind('/') + 1));
  }
  const auto are_distinct = [](const std::vector<std::string>& labels) {
    return std::set(labels.begin(), labels.end()).size() == labels.size() &&
           std::ranges::count(labels, "") == 0;
  };
  std::string shared;
  const std::vector<std::string> parts = distinct_parts(paths, shared);
  return are_distinct(names) ? names : are_distinct(parts) ? parts : paths;
}

std::vector<ReportRun> report_runs(std::span<const RunSet> sets, const ReportSettings& settings) {
  const std::vector<std::string> labels = run_labels(sets);
  std::vector<ReportRun> runs;
  for (const RunSet& set : sets) {
    ReportRun& run = runs.emplace_back(ReportRun{&set, labels[runs.size()], {}, sets.size() == 1});
    if (runs.size() > 1 && (settings.has_baseline || sets.size() == 2)) {
      RunChanges changes = compare_runs(sets.front(), set, settings.compare);
      // Two runs of different things are only overlaid.
      if (settings.has_baseline || std::ranges::any_of(changes.apart, &CaseApart::is_shared) ||
          !changes.cases.empty() || (set.cases().empty() && changes.regressions() > 0)) {
        run.changes = std::move(changes);
      }
    }
  }
  return runs;
}

std::string page_subtitle(ReportRuns runs) {
  std::size_t launches = 0;
  std::size_t cases = 0;
  for (const ReportRun& run : runs) {
    launches += run.set->runs().size();
    cases += run.set->cases().size();
  }
  return fmt::format("{}, {}, {}",
                     runs.size() == 1 ? runs.front().label : count_of(runs.size(), "run"),
                     count_of(launches, "result file"), count_of(cases, "case"));
}

}  // namespace

std::string report_page(std::span<const RunSet> sets, const ReportSettings& settings) {
  const std::vector<ReportRun> runs = report_runs(sets, settings);
  std::string sections;
  for (const auto render :
       {findings_section, size_section, changes_section, strategies_section, links_section,
        steps_section, spread_section, ranks_section, cases_section, environment_section}) {
    sections += render(runs);
  }
  // The policy keeps the page from loading anything, even if some text slipped through as markup.
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style></head>
<body><header><div><h1>{0}</h1><p class="aside">{2}</p></div><button id="theme" hidden>Light / dark</button></header>
<main>
{3}</main>
<footer class="aside">Written by collbench {4}. GB/s is 10<sup>9</sup> bytes a second.</footer>
<div id="tip" role="tooltip" hidden></div>
<script>{5}</script></body></html>
)",
                     escaped(readable(settings.title)), report_style(),
                     escaped(page_subtitle(runs)), sections, settings.version, report_script());
}

}  // namespace collbench
