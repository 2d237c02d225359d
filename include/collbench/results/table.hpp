#pragma once

#include <set>

#include "collbench/core/case/case.hpp"
#include "collbench/results/columns.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/text_table.hpp"

namespace collbench {

// What was run, where and how. The title starts with a space.
std::string run_header(std::string_view title, const RunInfo& info, const std::string& calls);
// A line for each note. They follow the results, so that the answer comes first.
std::string run_notes(const RunInfo& info);

// Microseconds, so that a sweep's rows compare at a glance. A step can take seconds, and has a
// table of its own, so it gets the unit that suits it.
inline TimeUnit unit_for(const CaseId& id, double time_us) {
  return id.kind == CaseKind::step ? TimeUnit::suiting(time_us) : TimeUnit{};
}

// The output for people. Its columns are settled up front, so that rows can appear as they finish.
class Table final : public TextTable {
 public:
  // Needs at least one case.
  explicit Table(std::span<const Case> cases, bool shows_library_uses = false);

  std::string header(const RunInfo& info) const override;
  // The case's row, its details, and the aggregates or the ranking that it completes.
  std::string rows(const Run& run, std::size_t index) const override;
  std::string footer(const Run& run) const override;
  // The totals of --model, and what --tune-library has found.
  std::vector<std::string> findings(const Run& run) const override;
  // A run that has measured nothing must not pass.
  std::optional<std::string> objection(const Run& run) const override;

 private:
  std::string headings(TimeUnit unit) const;
  std::string row(const CaseRecord& record, TimeUnit unit) const;
  // The layout or its size, and the axes that differ between the cases.
  std::string label(const CaseId& id) const;
  std::string line(std::string_view label, const Cells& cells) const;

  bool shows_library_uses_;
  std::vector<std::string_view> varying_axes_;
  bool has_steps_ = false;
  bool is_sweep_ = true;
  std::string title_;
  std::set<std::string> calls_;
  std::size_t label_width_ = std::string_view("layout").size();
  std::size_t bytes_width_ = std::string_view("bytes").size();
};

}  // namespace collbench
