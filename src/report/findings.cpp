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
enum class Topic : std::uint8_t { change, regression, failed, slow, best, result, warning, note };

class Findings {
 public:
  // What holds for several runs is said once, after all their labels.
  void add(Topic topic, const ReportRun* run, std::string text) {
    std::vector<Finding>& findings = by_topic_[topic];
    const std::size_t place = places_.try_emplace({topic, text}, findings.size()).first->second;
    Finding& finding = place == findings.size() ? findings.emplace_back(Finding{std::move(text)})
                                                : findings[place];
    if (run != nullptr && !run->is_alone && std::ranges::count(finding.runs, run->label) == 0) {
      finding.runs.push_back(run->label);
    }
  }

  std::string html() const {
    constexpr std::array kLabels{"Change",      "Regression", "Failed",  "Slow",
                                 "Best launch", "Result",     "Warning", "Note"};
    constexpr std::array kTones{"plain", "bad", "bad", "bad", "plain", "plain", "doubt", "plain"};
    constexpr std::size_t kOpen = 3;
    constexpr std::size_t kMost = 200;
    std::string html;
    for (const auto& topic : by_topic_) {
      const std::vector<Finding>& findings = topic.second;
      const auto kind = static_cast<std::size_t>(topic.first);
      const bool folds = findings.size() > kOpen + 1;
      html += fmt::format(R"(<dt class="{}">{}</dt><dd>)", kTones.at(kind), kLabels.at(kind));
      for (std::size_t number = 0; number < std::min(findings.size(), kMost); ++number) {
        html += folds && number == kOpen
                    ? fmt::format("<details><summary>{} more</summary>", findings.size() - kOpen)
                    : "";
        html += findings[number].html();
      }
      html +=
          left_out_note(kMost, findings.size(), "findings") + (folds ? "</details></dd>" : "</dd>");
    }
    return fmt::format(R"(<dl class="findings">{}</dl>)", html);
  }

 private:
  struct Finding {
    std::string text;
    std::vector<std::string_view> runs;

    std::string html() const {
      const std::string labels = escaped(fmt::format("{}", fmt::join(runs, ", ")));
      return fmt::format("<p>{}{}</p>\n", runs.empty() ? "" : fmt::format("<b>{}:</b> ", labels),
                         escaped(text));
    }
  };

  std::map<Topic, std::vector<Finding>> by_topic_;
  std::map<std::pair<Topic, std::string>, std::size_t> places_;
};

void find_changes(const ReportRun& run, const std::string& baseline, Findings& findings) {
  const RunChanges& changes = *run.changes;
  findings.add(Topic::change, nullptr,
               fmt::format("From {} to {}, at a threshold of {:g}%: {}.", baseline, run.label,
                           100 * changes.settings.threshold, changes.tally()));
  std::vector<ComparedCase> worst_first = changes.cases;
  std::ranges::stable_sort(worst_first, std::greater(),
                           [](const ComparedCase& each) { return each.change.ratio(); });
  for (const ComparedCase& each : worst_first) {
    const Change& change = each.change;
    if (change.verdict == Verdict::slower) {
      findings.add(Topic::regression, &run,
                   fmt::format("{} is slower: from {} to {}, or {} ({}).", each.name,
                               time_text(change.old_us), time_text(change.new_us),
                               percent_change(change.ratio()), change_interval(change)));
    }
  }
  for (const CaseApart& each : changes.apart) {
    if (each.is_regression()) {
      findings.add(Topic::regression, &run,
                   fmt::format("{} {}: {}.", each.name,
                               each.kind == Apart::lost ? "is lost" : "newly fails", each.reason));
    }
  }
  for (const std::string& caution : changes.cautions) {
    findings.add(Topic::warning, nullptr, fmt::format("In the comparison, {}.", caution));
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
  const auto is_flat = [](const CaseRuns* each) {
    return each->typical().parts.strategy == "contiguous";
  };
  if (const auto other = std::ranges::find_if_not(contest.entrants, is_flat);
      is_flat(&best) && other != contest.entrants.end()) {
    text += fmt::format(". That needs the tensors stored flat; otherwise {} is fastest, at {}",
                        way_of((*other)->typical().parts), time_text((*other)->time_us()));
  }
  return text +
         (tied.empty() ? "." : fmt::format(". Within noise of it: {}.", fmt::join(tied, ", ")));
}

void find_best_launches(const ReportRun& run, Findings& findings) {
  for (const SavedRun& launch : run.set->runs()) {
    for (const SavedPick& pick : launch.picks) {
      findings.add(
          Topic::best, &run,
          fmt::format("--tune picks {} for {}{}.", pick.flags.empty() ? "the default" : pick.flags,
                      pick.name,
                      pick.speedup && !pick.within_noise
                          ? fmt::format(", {:.2f} times as fast as the default", *pick.speedup)
                          : ", with no clear gain over the default"));
    }
  }
  for (const Contest& contest : contests_in(*run.set)) {
    findings.add(Topic::best, &run, contest_text(contest));
  }
}

// Launches name the same spot with slightly different figures, so the first one slargest for all.
void find_slow_links(const ReportRun& run, Findings& findings) {
  std::map<std::string, std::pair<std::string_view, std::size_t>> spots;
  std::size_t launches = 0;
  bool is_uneven = false;
  for (const SavedRun& launch : run.set->runs()) {
    launches += launch.links.names.empty() || launch.ended_early() ? 0U : 1U;
    is_uneven = is_uneven || launch.links.is_uneven;
    for (const auto& spot : launch.links.slow) {
      ++spots.try_emplace(spot.first, spot.second, 0).first->second.second;
    }
  }
  for (const auto& spot : spots) {
    std::string_view message = spot.second.first;
    message.remove_prefix(message.starts_with("slow: ") ? message.find(' ') + 1 : 0);
    findings.add(
        Topic::slow, &run,
        fmt::format("{}{}.", message,
                    launches > 1 ? fmt::format(", in {} of {} launches", spot.second.second,
                                               std::max(launches, spot.second.second))
                                 : ""));
  }
  if (spots.empty() && is_uneven) {
    findings.add(Topic::slow, &run,
                 "Many links are slow beside the fastest, as between racks; see the heat map.");
  } else if (spots.empty() && launches > 0) {
    findings.add(Topic::result, &run, "No host or link stands out as slow.");
  }
}

void find_slow_ranks(const ReportRun& run, const SavedRun& launch, Findings& findings) {
  constexpr double kNotableSpreadPercent = 20;
  for (const SavedCase& each : launch.cases) {
    if (!each.straggler_verdict.empty()) {
      findings.add(Topic::slow, &run, fmt::format("In {}: {}.", each.name, each.straggler_verdict));
    }
    const double group = each.counter("slowest_group").value_or(-1);
    if (each.counter("group_spread_pct") > kNotableSpreadPercent && group >= 0 &&
        group < static_cast<double>(launch.groups.size())) {
      findings.add(
          Topic::slow, &run,
          fmt::format("In {}, the group of {} takes {:.0f}% longer than the fastest.", each.name,
                      list_ranks(launch.groups[static_cast<std::size_t>(group)]),
                      *each.counter("group_spread_pct")));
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
  std::map<std::string, const CaseRuns*> largest;
  for (const CaseRuns& each : run.set->cases()) {
    if (!each.failed.empty()) {
      findings.add(Topic::failed, &run,
                   fmt::format("{}: {}.", each.any().name, each.failed.front()->reason));
    } else if (each.measured.empty()) {
      findings.add(Topic::note, &run,
                   fmt::format("{} was skipped: {}.", each.any().name, each.any().reason));
    } else if (const std::string& collective = each.typical().parts.collective;
               collective == "step") {
      findings.add(Topic::result, &run,
                   (run.set->is_predicted() ? "By prediction, " : "") + step_text(each));
    } else if (collective != "links") {
      const CaseRuns*& top = largest.try_emplace(collective, &each).first->second;
      const auto merit = [](const CaseRuns& one) {
        return std::pair(one.typical().bytes(), -one.time_us());
      };
      top = merit(each) > merit(*top) ? &each : top;
    }
  }
  for (const auto& top : largest) {
    const CaseRuns& best = *top.second;
    if (best.bus_bandwidth()) {
      findings.add(
          Topic::result, &run,
          fmt::format("{} on {} ranks {} a bus bandwidth of {} GB/s at its largest size: {} in {}.",
                      top.first, best.typical().parts.ranks,
                      run.set->is_predicted() ? "is predicted to reach" : "reaches",
                      figure(best.bus_bandwidth()), short_bytes(best.typical().bytes()),
                      time_text(best.time_us())));
    }
  }
  if (run.set->cases().empty()) {
    findings.add(Topic::warning, &run, "The run has no case.");
  }
}

void find_doubts(const ReportRun& run, Findings& findings) {
  for (const RunWarning& warning : run.set->warnings()) {
    findings.add(Topic::warning, &run, warning.message + '.');
  }
  for (const SavedRun& launch : run.set->runs()) {
    if (launch.is_predicted()) {
      findings.add(Topic::warning, &run, "These times are predicted, and not measured.");
    } else if (const std::string_view tool = launch.value_of("imported_from"); !tool.empty()) {
      findings.add(
          Topic::note, nullptr,
          fmt::format(
              "Times imported from {} are means by that tool's method, and have no interval.",
              tool));
    } else if (std::ranges::any_of(launch.cases, [](const SavedCase& each) {
                 return each.status == SavedStatus::ok && !each.counter("wrong");
               })) {
      findings.add(Topic::warning, &run, "Some data was not checked.");
    }
    for (const std::string& note : launch.notes) {
      if (std::ranges::count(launch.doubts, note, &Doubt::message) == 0) {
        findings.add(Topic::note, &run, note + '.');
      }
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
      find_slow_ranks(run, launch, findings);
    }
    find_slow_links(run, findings);
    find_best_launches(run, findings);
    find_results(run, findings);
    find_doubts(run, findings);
  }
  return section("findings", "Findings", "", findings.html());
}

}  // namespace collbench
