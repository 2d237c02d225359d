#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "collbench/results/text_table.hpp"

namespace collbench {

// What was run, where and how. The title starts with a space.
std::string run_header(std::string_view title, const RunInfo& info, const std::string& calls);

// The output for people. Its columns are settled up front, so that rows can appear as they finish.
class Table final : public TextTable {
 public:
  // Needs at least one case.
  explicit Table(std::span<const CaseId> cases);

  std::string header(const RunInfo& info) const override;
  // The result's row, its groups and ranks, and the aggregates or the ranking that it completes.
  std::string rows(const Run& run, std::size_t result) const override;

  // The totals of --model.
  std::string footer(const Run& run) const override;
  std::vector<std::string> findings(const Run& run) const override;

 private:
  std::string columns() const;
  std::string row(const CaseResult& result) const;
  // The layout, and those parts of the name that differ between the cases.
  std::string label(const CaseId& id) const;
  std::string line(const std::string& label, const std::vector<std::string>& cells) const;

  std::vector<bool> varies_;  // For each part of a name.
  bool has_steps_;
  std::string title_;
  std::set<std::string> calls_;
  std::size_t label_width_ = 0;
  std::size_t bytes_width_ = 0;
};

}  // namespace collbench
