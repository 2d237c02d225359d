#include <fmt/ranges.h>

#include <functional>

#include "collbench/base/text.hpp"
#include "collbench/results/columns.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/tools/analysis/compare_output.hpp"

namespace collbench {
namespace {

std::string headline(const RunChanges& changes) {
  const std::size_t regressions = changes.regressions();
  const bool is_sure = changes.count(Verdict::unclear) == 0;
  const auto shifts = mapped(changes.shifts, shift_text);
  return fmt::format("{} at a threshold of {:g}%: {}{}",
                     regressions > 0 ? count_of(regressions, "regression")
                     : is_sure       ? "No regression"
                                     : "No clear regression",
                     100 * changes.settings.threshold,
                     shifts.empty() ? "" : joined(shifts, "; ") + "; case by case, ",
                     changes.tally());
}

template <typename Wanted>
std::vector<Cells> change_rows(const RunChanges& changes, Wanted is_wanted) {
  std::vector<Cells> rows{
      {"case", "size", "old us", "new us", "change", "95% interval", "launches", "verdict"}};
  for (const ComparedCase& each : changes.cases) {
    const Change& change = each.change;
    if (is_wanted(change.verdict)) {
      rows.push_back({each.record->name, short_bytes(each.record->bytes()), figure(change.old_us),
                      figure(change.new_us), percent_change(change.ratio()),
                      change_interval(change),
                      fmt::format("{} / {}", each.old_launches, each.new_launches),
                      std::string(name_of(change.verdict))});
    }
  }
  return rows;
}

std::vector<Cells> apart_rows(const RunChanges& changes) {
  std::vector<Cells> rows{{"not compared", "status", "reason"}};
  for (const CaseApart& each : changes.apart) {
    rows.push_back({each.name, as_words(name_of(each.kind)), each.reason});
  }
  return rows;
}

std::vector<Cells> environment_rows(const RunChanges& changes) {
  std::vector<Cells> rows{{"environment", "old", "new"}};
  for (const EnvironmentRow& row : changes.environment) {
    rows.push_back({row.key, row.values[0], row.values[1]});
  }
  return rows;
}

std::string table_block(const std::vector<Cells>& rows, std::size_t text_columns) {
  return rows.size() > 1 ? in_columns(rows, text_columns) + "\n" : "";
}

// As a code span, in which GitHub makes no markup, link, emoji or mention of it.
std::string code_span(std::string text, bool in_table) {
  if (text.empty()) {
    return text;
  }
  std::size_t longest = 0;
  std::size_t run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  if (in_table) {
    replace_all(text, "|", "\\|");
  }
  return fmt::format("{0}{1}{2}{1}{0}", std::string(longest + 1, '`'), longest > 0 ? " " : "",
                     text);
}

std::string path_span(const std::string& path) {
  return code_span(readable(path), false);
}

std::string markdown_block(const std::vector<Cells>& rows, std::size_t text_columns) {
  if (rows.size() == 1) {
    return "";
  }
  std::string text = fmt::format("| {} |\n|", fmt::join(rows.front(), " | "));
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    text += column < text_columns ? " --- |" : " ---: |";
  }
  for (const Cells& cells : std::span(rows).subspan(1)) {
    text += "\n|";
    for (std::size_t column = 0; column < cells.size(); ++column) {
      text += fmt::format(" {} |",
                          column < text_columns ? code_span(cells[column], true) : cells[column]);
    }
  }
  return text + "\n\n";
}

}  // namespace

std::string percent_change(double ratio) {
  return fmt::format("{:+.1f}%", 100 * (ratio - 1));
}

std::string change_interval(const Change& change) {
  return fmt::format("{} to {}", percent_change(change.interval.low),
                     percent_change(change.interval.high));
}

std::string shift_text(const Shift& shift) {
  return fmt::format("{} is {}, {} ({}) in the median of {} cases",
                     shift.part.empty() ? "the whole run" : shift.part,
                     name_of(shift.change.verdict), percent_change(shift.change.ratio()),
                     change_interval(shift.change), shift.cases.size());
}

std::string changes_as_table(const RunChanges& changes) {
  std::string text = table_block(change_rows(changes, [](Verdict) { return true; }), 1) +
                     table_block(apart_rows(changes), 3) +
                     table_block(environment_rows(changes), 3);
  for (const std::string& caution : changes.cautions) {
    text += fmt::format("warning: {}\n", caution);
  }
  return text + headline(changes) + '\n';
}

std::string changes_as_markdown(const RunChanges& changes,
                                const std::vector<std::string>& warnings) {
  const auto has_moved = [](Verdict verdict) { return verdict <= Verdict::faster; };
  std::string text = fmt::format("**{}**\n\nFrom {} to {}.\n\n", headline(changes),
                                 path_span(changes.old_path), path_span(changes.new_path));
  text += markdown_block(change_rows(changes, has_moved), 1) +
          markdown_block(apart_rows(changes), 3) + markdown_block(environment_rows(changes), 3);
  for (const auto* const list : {&changes.cautions, &warnings}) {
    for (const std::string& warning : *list) {
      text += fmt::format("Warning: {}\n\n", code_span(warning, false));
    }
  }
  const std::vector<Cells> others = change_rows(changes, std::not_fn(has_moved));
  if (others.size() > 1) {
    text += fmt::format("<details><summary>{} with no clear change</summary>\n\n{}</details>\n",
                        count_of(others.size() - 1, "case"), markdown_block(others, 1));
  }
  return text;
}

}  // namespace collbench
