#include "collbench/base/text.hpp"
#include "collbench/results/columns.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/tools/diagnosis/diagnosis.hpp"

namespace collbench {
namespace {

constexpr std::size_t kMostRowsShown = 16;

std::string hidden_rows(std::size_t rows, std::string_view what) {
  return rows > kMostRowsShown ? fmt::format("and {} more {}, which --format json lists\n",
                                             rows - kMostRowsShown, what)
                               : "";
}

std::vector<Cells> without_empty_columns(std::vector<Cells> rows) {
  for (auto column = std::ssize(rows.front()) - 1; column > 0; --column) {
    if (std::all_of(rows.begin() + 1, rows.end(),
                    [&](const Cells& row) { return *(row.begin() + column) == kUndefined; })) {
      std::ranges::for_each(rows, [&](Cells& row) { row.erase(row.begin() + column); });
    }
  }
  return rows;
}

std::string opening_line(const Diagnosis& diagnosis) {
  const std::string ranks =
      diagnosis.missing_ranks.empty()
          ? count_of(diagnosis.ranks.size(), "rank")
          : fmt::format("{} of {} ranks", diagnosis.ranks.size(), diagnosis.job_ranks);
  if (!diagnosis.is_timed) {
    return fmt::format("{}, with no times.\n", ranks);
  }
  const double exposed_us = diagnosis.mean_of(&RankUsage::exposed_us);
  return fmt::format("{}, {} of {}. A rank is in calls for {} {}{}.\n", ranks,
                     diagnosis.steps > 0 ? count_of(diagnosis.steps, "step") : "a trace",
                     duration_text(diagnosis.step_us),
                     duration_text(diagnosis.mean_of(&RankUsage::comm_us)), diagnosis.period(),
                     diagnosis.has_compute
                         ? fmt::format(", of which {} is exposed", duration_text(exposed_us))
                         : "");
}

// Of many ranks, those that wait least are shown, since the others wait for them.
std::string rank_table(const Diagnosis& diagnosis) {
  std::vector<RankUsage> shown = diagnosis.ranks;
  std::ranges::stable_sort(shown, {}, &RankUsage::wait_us);
  shown.resize(std::min(shown.size(), kMostRowsShown));
  std::ranges::sort(shown, {}, &RankUsage::rank);
  const TimeUnit unit = TimeUnit::suiting(diagnosis.mean_of(&RankUsage::comm_us));
  const auto figure_if = [&](bool is_known, double time_us) {
    return is_known ? unit.figure(time_us) : kUndefined;
  };
  std::vector<Cells> rows{{"rank", "host", unit.heading("in calls"), unit.heading("waiting"),
                           unit.heading("transfer"), unit.heading("exposed"), "overlap"}};
  for (const RankUsage& rank : shown) {
    rows.push_back(
        {std::to_string(rank.rank), rank.host.empty() ? kUndefined : rank.host,
         unit.figure(rank.comm_us), figure_if(diagnosis.ranks.size() > 1, rank.wait_us),
         figure_if(diagnosis.missing_ranks.empty() && diagnosis.ranks.size() > 1, rank.transfer_us),
         figure_if(diagnosis.has_compute, rank.exposed_us),
         diagnosis.has_compute && rank.comm_us > 0 ? fmt::format("{:.1f}%", rank.overlap_pct())
                                                   : kUndefined});
  }
  return "\n" + in_columns(without_empty_columns(rows), shown.front().host.empty() ? 1 : 2) +
         hidden_rows(diagnosis.ranks.size(), "ranks that wait longer");
}

std::string call_table(const Diagnosis& diagnosis) {
  const TimeUnit unit = TimeUnit::suiting(diagnosis.kinds.front().time_us);
  std::vector<Cells> rows{{"call", std::string(diagnosis.period()), "size", unit.heading("each"),
                           unit.heading("waiting"), unit.heading("transfer"), unit.heading("alone"),
                           "busbw GB/s", unit.heading("benchmark")}};
  for (const CallKind& kind :
       std::span(diagnosis.kinds).first(std::min(diagnosis.kinds.size(), kMostRowsShown))) {
    rows.push_back({kind.text(), fmt::format("{:.4g}", kind.per_step()),
                    kind.bytes ? short_bytes(*kind.bytes) : kUndefined,
                    kind.example.is_timed ? unit.figure(kind.time_us) : kUndefined,
                    kind.is_split ? unit.figure(kind.wait_us) : kUndefined,
                    kind.is_split ? unit.figure(kind.time_us - kind.wait_us) : kUndefined,
                    kind.is_split ? unit.figure(kind.alone_us()) : kUndefined, figure(kind.busbw()),
                    kind.expected_us ? unit.figure(*kind.expected_us) : kUndefined});
  }
  return "\n" + in_columns(without_empty_columns(rows), 1) +
         hidden_rows(diagnosis.kinds.size(), "kinds of call");
}

}  // namespace

std::string diagnosis_text(const Diagnosis& diagnosis) {
  std::string text = opening_line(diagnosis) + (diagnosis.is_timed ? rank_table(diagnosis) : "") +
                     call_table(diagnosis) + "\nWhere the time goes:\n";
  std::size_t place = 0;
  for (const JobFinding& finding : diagnosis.findings) {
    const std::string cost =
        finding.cost_us
            ? fmt::format("{} {}, {:.0f}%. ", duration_text(*finding.cost_us), diagnosis.period(),
                          100 * *finding.cost_us / diagnosis.step_us)
            : "";
    text += fmt::format("{}. {}{}\n{}", ++place, cost, finding.summary,
                        finding.remedy.empty() ? "" : "   " + finding.remedy + "\n");
  }
  return text;
}

}  // namespace collbench
