// A check of a cluster for people, for Slurm and for Prometheus.
#pragma once

#include "collbench/results/columns.hpp"
#include "collbench/results/text_table.hpp"

namespace collbench {

// One line without a newline, which starts with PASS or FAIL.
std::string verdict_line(const ClusterCheck& check);
// Such as `--exclude=a,b`, for Slurm. It is empty if no host is excluded.
std::string exclude_option(const ClusterCheck& check);
// A heading, and a row for each test.
std::vector<Cells> test_rows(const ClusterCheck& check);
// The expectations, each once, after the tests that it holds for.
std::vector<std::string> reasoning_lines(const ClusterCheck& check);
std::string window_line(const BurnInWindow& window);
// All of the above, with the findings.
std::string check_text(const ClusterCheck& check);

// A host on each line.
std::string exclude_list(const ClusterCheck& check);
std::string prometheus_text(const ClusterCheck& check);

// What bench_check prints. The verdict comes first, so nothing is printed until the end.
class CheckTable final : public TextTable {
 public:
  std::string header(const RunInfo& /*info*/) const override { return ""; }
  std::string rows(const Run& /*run*/, std::size_t /*index*/) const override { return ""; }
  std::string footer(const Run& run) const override;
  std::vector<std::string> findings(const Run& run) const override {
    return {verdict_line(run.check.value())};
  }
};

}  // namespace collbench
