#include "collbench/tools/report/findings.hpp"

#include <algorithm>
#include <array>

#include "collbench/tools/report/html.hpp"

#include "collbench/base/text.hpp"

namespace collbench {

void Findings::add(Topic topic, const ReportRun* run, std::string text) {
  std::vector<Finding>& findings = by_topic_[topic];
  const std::size_t place = places_.try_emplace({topic, text}, findings.size()).first->second;
  Finding& finding =
      place == findings.size() ? findings.emplace_back(Finding{std::move(text)}) : findings[place];
  if (run != nullptr && !run->is_alone && std::ranges::count(finding.runs, run->label) == 0) {
    finding.runs.push_back(run->label);
  }
}

std::string Findings::html() const {
  constexpr std::array kLabels{"Change",      "Regression", "Failed",  "Slow", "Cliff",
                               "Best launch", "Result",     "Warning", "Note"};
  constexpr std::array kTones{"plain", "bad",   "bad",     "bad",  "warning",
                              "plain", "plain", "warning", "plain"};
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

std::string Findings::Finding::html() const {
  const std::string labels = escaped(joined(runs));
  return fmt::format("<p>{}{}</p>\n", runs.empty() ? "" : fmt::format("<b>{}:</b> ", labels),
                     escaped(text));
}

}  // namespace collbench
