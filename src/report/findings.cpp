#include "collbench/analysis/compare_output.hpp"
#include "collbench/report/contests.hpp"
#include "collbench/report/html.hpp"
#include "collbench/report/sections.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/workload/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <functional>

namespace collbench {
namespace {

// In the order of the page.
enum class Topic : std::uint8_t { regression, failed, slow, change, best, result, warning, note };

class Findings {
 public:
  void add(Topic topic, std::string text) {
    if (seen_.insert(text).second) {
      texts_[topic].push_back(std::move(text));
    }
  }

  std::string html() const {
    constexpr std::array kLabels{"Regression",  "Failed", "Slow",    "Change",
                                 "Best launch", "Result", "Warning", "Note"};
    constexpr std::size_t kOpen = 4;
    constexpr std::size_t kMost = 200;
    std::string html;
    for (const auto& topic : texts_) {
      const std::vector<std::string>& texts = topic.second;
      const char* const tone = topic.first <= Topic::slow      ? "bad"
                               : topic.first == Topic::warning ? "doubt"
                                                               : "plain";
      html += fmt::format(R"(<dt class="{}">{}</dt><dd>)", tone,
                          kLabels.at(static_cast<std::size_t>(topic.first)));
      for (std::size_t number = 0; number < std::min(texts.size(), kMost); ++number) {
        html += number == kOpen
                    ? fmt::format("<details><summary>{} more</summary>", texts.size() - kOpen)
                    : "";
        html += fmt::format("<p>{}</p>\n", escaped(texts[number]));
      }
      html += left_out_note(kMost, texts.size(), "findings") +
              (texts.size() > kOpen ? "</details></dd>" : "</dd>");
    }
    return fmt::format(R"(<dl class="findings">{}</dl>)", html);
  }

 private:
  std::map<Topic, std::vector<std::string>> texts_;
  std::set<std::string> seen_;
};

void find_changes(const ReportRun& run, const std::string& baseline, Findings& findings) {
  const RunChanges& changes = *run.changes;
  findings.add(Topic::change,
               fmt::format("From {} to {}, at a threshold of {:g}%: {}.", baseline, run.label,
                           100 * changes.settings.threshold, changes.tally()));
  std::vector<ComparedCase> worst_first = changes.cases;
  std::ranges::stable_sort(worst_first, std::greater(),
                           [](const ComparedCase& each) { return each.change.ratio(); });
  for (const ComparedCase& each : worst_first) {
    const Change& change = each.change;
    if (change.verdict == Verdict::slower) {
      findings.add(Topic::regression,
                   run.about(fmt::format("{} is slower: from {} to {}, or {} ({}).", each.name,
                                         time_text(change.old_us), time_text(change.new_us),
                                         percent_change(change.ratio()), change_interval(change))));
    }
  }
  for (const CaseApart& each : changes.apart) {
    if (each.is_regression()) {
      findings.add(Topic::regression,
                   run.about(fmt::format("{} {}: {}.", each.name,
                                         each.kind == Apart::lost ? "is lost" : "newly fails",
                                         each.reason)));
    }
  }
  for (const std::string& caution : changes.cautions) {
    findings.add(Topic::warning, fmt::format("In the comparison, {}.", caution));
  }
}

std::string contest_text(const Contest& contest) {
  const CaseRuns& best = *contest.entrants.front();
  std::string text = fmt::format("For {}, {} is fastest at {}", contest.workload,
                                 way_of(best.typical().parts), time_text(best.time_us()));
  std::vector<std::string> tied;
  const CaseRuns* beaten = nullptr;
  for (const CaseRuns* const other : std::span(contest.entrants).subspan(1)) {
    const std::string way = way_of(other->typical().parts);
    if (contest.is_tied_with(*other)) {
      tied.push_back(way);
    } else if (beaten == nullptr || way == "grouped") {
      beaten = other;
    }
  }
  if (beaten != nullptr) {
    text += fmt::format(", and {} takes {:.2f} times as long", way_of(beaten->typical().parts),
                        beaten->time_us() / best.time_us());
  }
  return text +
         (tied.empty() ? "." : fmt::format(". Within noise of it: {}.", fmt::join(tied, ", ")));
}

void find_best_launches(const ReportRun& run, Findings& findings) {
  for (const SavedRun& launch : run.set->runs()) {
    for (const SavedPick& pick : launch.picks) {
      findings.add(Topic::best,
                   run.about(fmt::format(
                       "--tune picks {} for {}{}.", pick.flags.empty() ? "the default" : pick.flags,
                       pick.name,
                       pick.speedup && !pick.within_noise
                           ? fmt::format(", {:.2f} times as fast as the default", *pick.speedup)
                           : ", with no clear gain over the default")));
    }
  }
  for (const Contest& contest : contests_in(*run.set)) {
    findings.add(Topic::best, run.about(contest_text(contest)));
  }
}

void find_slow_parts(const ReportRun& run, const SavedRun& launch, Findings& findings) {
  constexpr double kNotableSpreadPercent = 20;
  for (const std::string& message : launch.links.slow) {
    findings.add(Topic::slow,
                 run.about(message.substr(message.starts_with("slow: ") ? 6 : 0) + '.'));
  }
  if (launch.links.is_uneven) {
    findings.add(
        Topic::slow,
        run.about("Many links are slow beside the fastest, as between racks; see the heat map."));
  } else if (!launch.links.names.empty() && launch.links.slow.empty()) {
    findings.add(Topic::result, run.about(fmt::format("No host or link stands out among {}.",
                                                      count_of(launch.links.names.size(), "end"))));
  }
  for (const SavedCase& each : launch.cases) {
    if (!each.straggler_verdict.empty()) {
      findings.add(Topic::slow,
                   run.about(fmt::format("In {}, {}.", each.name, each.straggler_verdict)));
    }
    const double group = each.counter("slowest_group").value_or(-1);
    if (each.counter("group_spread_pct") > kNotableSpreadPercent && group >= 0 &&
        group < static_cast<double>(launch.groups.size())) {
      findings.add(Topic::slow,
                   run.about(fmt::format(
                       "In {}, the group of {} takes {:.0f}% longer than the fastest.", each.name,
                       list_ranks(launch.groups[static_cast<std::size_t>(group)]),
                       *each.counter("group_spread_pct"))));
    }
  }
}

std::string step_text(const CaseRuns& step) {
  const SavedCase& typical = step.typical();
  std::string text = fmt::format("{} takes {}", typical.name, time_text(step.time_us()));
  if (const auto exposed = typical.counter("exposed_us")) {
    text += fmt::format(" with its compute, which leaves {} of {} of communication exposed",
                        time_text(*exposed), time_text(typical.counter("comm_us").value_or(0)));
  }
  if (!typical.phases.empty()) {
    std::string longest = std::ranges::max(typical.phases, {}, &SavedShare::time_us).phase;
    std::ranges::replace(longest, '_', ' ');
    text += fmt::format("; its longest phase is the {}", longest);
  }
  return text + '.';
}

void find_results(const ReportRun& run, Findings& findings) {
  std::map<std::string, const CaseRuns*> peaks;
  for (const CaseRuns& each : run.set->cases()) {
    if (!each.failed.empty()) {
      findings.add(Topic::failed,
                   run.about(fmt::format("{}: {}.", each.any().name, each.failed.front()->reason)));
    } else if (each.measured.empty()) {
      findings.add(Topic::note, run.about(fmt::format("{} was skipped: {}.", each.any().name,
                                                      each.any().reason)));
    } else if (const std::string& collective = each.typical().parts.collective;
               collective == "step") {
      findings.add(Topic::result,
                   run.about((run.set->is_predicted() ? "By prediction, " : "") + step_text(each)));
    } else if (collective != "links") {
      const CaseRuns*& peak = peaks.try_emplace(collective, &each).first->second;
      peak = each.bus_bandwidth() > peak->bus_bandwidth() ? &each : peak;
    }
  }
  for (const auto& peak : peaks) {
    const CaseRuns& best = *peak.second;
    if (best.bus_bandwidth()) {
      findings.add(
          Topic::result,
          run.about(fmt::format("{} on {} ranks {} a bus bandwidth of {} GB/s, with {} in {}.",
                                peak.first, best.typical().parts.ranks,
                                run.set->is_predicted() ? "is predicted to reach" : "reaches",
                                figure(best.bus_bandwidth()), short_bytes(best.typical().bytes()),
                                time_text(best.time_us()))));
    }
  }
  if (run.set->cases().empty()) {
    findings.add(Topic::warning, run.about("The run has no case."));
  }
}

void find_doubts(const ReportRun& run, Findings& findings) {
  for (const RunWarning& warning : run.set->warnings()) {
    findings.add(Topic::warning, run.about(warning.message + '.'));
  }
  for (const SavedRun& launch : run.set->runs()) {
    if (launch.is_predicted()) {
      findings.add(Topic::warning, run.about("These times are predicted, and not measured."));
    } else if (const std::string_view tool = launch.value_of("imported_from"); !tool.empty()) {
      findings.add(
          Topic::note,
          fmt::format(
              "Times imported from {} are means by that tool's method, and have no interval.",
              tool));
    } else if (std::ranges::any_of(launch.cases, [](const SavedCase& each) {
                 return each.status == SavedStatus::ok && !each.counter("wrong");
               })) {
      findings.add(Topic::warning, run.about("Some data was not checked."));
    }
    for (const std::string& note : launch.notes) {
      findings.add(Topic::note, run.about(note + '.'));
    }
  }
}

}  // namespace

std::string findings_section(ReportRuns runs) {
  Findings findings;
  for (const ReportRun& run : runs) {
    if (run.changes) {
      find_changes(run, runs.front().label, findings);
    }
    for (const SavedRun& launch : run.set->runs()) {
      find_slow_parts(run, launch, findings);
    }
    find_best_launches(run, findings);
    find_results(run, findings);
    find_doubts(run, findings);
  }
  return section("findings", "Findings", "", findings.html());
}

}  // namespace collbench
