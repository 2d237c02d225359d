#include "collbench/base/text.hpp"
#include "collbench/results/check_text.hpp"
#include "collbench/tools/report/html.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {
namespace {

std::string verdict_html(const ClusterCheck& check, const ReportRun& run) {
  constexpr std::size_t kMostShown = 50;
  std::string html = fmt::format(R"(<p class="{}"><b>{}</b></p>)", check.passes() ? "plain" : "bad",
                                 escaped(run.about(verdict_line(check))));
  html +=
      fmt::format(R"(<p><code>{}</code></p><dl class="findings">)", escaped(exclude_option(check)));
  for (const CheckFinding& each :
       std::span(check.findings).first(std::min(check.findings.size(), kMostShown))) {
    html += fmt::format(R"(<dt class="{}">{}</dt><dd><p>{}.</p><p class="aside">{}</p></dd>)",
                        each.severity == Severity::warning ? "warning" : "bad",
                        escaped(as_words(each.kind)), escaped(each.message), escaped(each.advice));
  }
  html += "</dl>" + left_out_note(kMostShown, check.findings.size(), "findings");
  html +=
      check.model_cost.empty() ? "" : fmt::format("<p>Cost: {}.</p>", escaped(check.model_cost));
  html += "<details><summary>Tests and expectations</summary>" + html_table(test_rows(check), 1);
  for (const std::string& line : reasoning_lines(check)) {
    html += fmt::format(R"(<p class="aside">{}.</p>)", escaped(line));
  }
  return html + "</details>";
}

}  // namespace

std::string verdict_section(ReportRuns runs) {
  std::string html;
  for (const ReportRun& run : runs) {
    for (const Run& launch : run.set->runs()) {
      html += launch.check ? verdict_html(*launch.check, run) : "";
    }
  }
  return section("verdict", "Verdict on the cluster", "", html);
}

}  // namespace collbench
