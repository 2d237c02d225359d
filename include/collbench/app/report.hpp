#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collbench/app/options.hpp"
#include "collbench/plan/stopwatch.hpp"
#include "collbench/results/nccl_tests_table.hpp"
#include "collbench/results/output_file.hpp"
#include "collbench/results/result.hpp"

namespace collbench {

// Sends a run's results to standard output and to the result file. Only rank 0 has one.
class Report {
 public:
  // Prints the table's header, and replaces an older file with one that has no results yet.
  Report(const OutputOptions& options, std::optional<OutputFile> file, RunInfo info,
         const std::vector<CaseId>& cases, const std::optional<NcclTestsSettings>& nccl_tests);

  void starting(const Case& spec, std::size_t repetition) const;
  // Results that were measured side by side, and the search that chose them, if one did.
  void add(std::vector<CaseResult> results, const std::optional<Search>& search = {});

  // Writes what is still owed, and returns whether every result was delivered, and fast enough if a
  // minimum was set.
  bool finish(bool complete);

 private:
  std::string render(Format format) const;
  void print(const std::string& text);
  void checkpoint();

  OutputOptions options_;
  std::optional<OutputFile> file_;
  Run run_;
  std::optional<NcclTestsSettings> nccl_tests_;
  std::unique_ptr<const TextTable> table_;
  std::size_t total_;
  bool progress_;
  bool finished_ = false;
  bool printed_all_ = true;
  Stopwatch since_checkpoint_;
  double checkpoint_seconds_ = 0;
};

}  // namespace collbench
