#include "collbench/tools/report/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "collbench/base/text.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"
#include "report_assets.hpp"

namespace collbench {
namespace {

// Labels the runs by their file names. If two names are equal, it uses the parts in which the
// paths differ.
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
      // Two runs that have no case in common are drawn together, but not compared.
      if (settings.has_baseline || std::ranges::any_of(changes.apart, &CaseApart::is_shared) ||
          !changes.cases.empty() || (set.cases().empty() && changes.regressions() > 0)) {
        run.changes = std::move(changes);
      }
    }
  }
  return runs;
}

std::string page_subtitle(ReportRuns runs) {
  const auto launches = sum_of(runs, [](const ReportRun& run) { return run.set->runs().size(); });
  const auto cases = sum_of(runs, [](const ReportRun& run) { return run.set->cases().size(); });
  return fmt::format("{}, {}, {}",
                     runs.size() == 1 ? runs.front().label : count_of(runs.size(), "run"),
                     count_of(launches, "result file"), count_of(cases, "case"));
}

}  // namespace

std::string report_page(std::span<const RunSet> sets, const ReportSettings& settings,
                        std::span<const DiagnosedJob> jobs) {
  const std::vector<ReportRun> runs = report_runs(sets, settings);
  std::string sections;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    sections += naming_file(jobs[job].path, [&] {
      return job_section(JsonField(parse_json(jobs[job].json)), readable(jobs[job].path), job + 1);
    });
  }
  for (const auto render : {verdict_section, findings_section, layouts_section, size_section,
                            changes_section, strategies_section, links_section, steps_section,
                            spread_section, ranks_section, cases_section, environment_section}) {
    sections += runs.empty() ? "" : render(runs);
  }
  return fmt::format(fmt::runtime(assets::page_html), fmt::arg("style", assets::style_css),
                     fmt::arg("script", assets::script_js), fmt::arg("sections", sections),
                     fmt::arg("title", escaped(readable(settings.title))),
                     fmt::arg("subtitle", escaped(runs.empty() ? count_of(jobs.size(), "job")
                                                               : page_subtitle(runs))),
                     fmt::arg("version", settings.version));
}

}  // namespace collbench
