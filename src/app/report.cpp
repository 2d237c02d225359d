#include "collbench/app/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "collbench/app/console.hpp"
#include "collbench/results/google_benchmark.hpp"
#include "collbench/results/ranking_text.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/results/table.hpp"
#include "collbench/workload/text.hpp"
#include "collbench/world/launcher.hpp"

namespace collbench {
namespace {

std::unique_ptr<const TextTable> make_table(const std::vector<CaseId>& cases,
                                            const std::optional<NcclTestsSettings>& nccl_tests) {
  if (nccl_tests) {
    return std::make_unique<NcclTestsTable>(cases.front().collective, *nccl_tests);
  }
  return std::make_unique<Table>(cases);
}

}  // namespace

Report::Report(const OutputOptions& options, std::optional<OutputFile> file, RunInfo info,
               const std::vector<CaseId>& cases, const std::optional<NcclTestsSettings>& nccl_tests)
    : options_(options),
      file_(std::move(file)),
      run_{.info = std::move(info), .machine_context = machine_context_json()},
      nccl_tests_(nccl_tests),
      table_(make_table(cases, nccl_tests)),
      total_(cases.size() * run_.info.repetitions),
      progress_(options.progress.value_or(errors_reach_a_terminal())) {
  // Or a run that is killed early would leave an older file that says it is complete.
  checkpoint();
  checkpoint_seconds_ = 0;  // However slow that was, the first case is saved as soon as it ends.
  std::ranges::for_each(run_.info.warnings, print_note);
  if (options_.format == Format::console) {
    print(table_->header(run_.info));
  } else {
    std::ranges::for_each(run_.info.notes, print_note);
  }
}

void Report::starting(const Case& spec, std::size_t repetition) const {
  if (progress_) {
    show_progress(spec.number * run_.info.repetitions + repetition + 1, total_, name_of(spec.id));
  }
}

void Report::add(std::vector<CaseResult> results, const std::optional<Search>& search) {
  if (results.empty()) {
    return;
  }
  if (progress_) {
    clear_progress();
  }
  const Comparison added{run_.results.size(), results.size(), search};
  std::ranges::move(results, std::back_inserter(run_.results));
  if (added.count > 1 || search) {
    run_.comparisons.push_back(added);
  }
  for (std::size_t number = added.first; number < run_.results.size(); ++number) {
    if (options_.format == Format::console) {
      print(table_->rows(run_, number));
    }
    if (const CaseResult& result = run_.results[number]; result.failed()) {
      print_error(fmt::format("{}: {}", name_of(result.id), result.failure.reason));
    }
  }
  // Or CSV would leave the answer unsaid.
  if (search && options_.format == Format::csv) {
    print_note("the tuner's findings, which CSV has no place for:" +
               comparison_text(run_.results_of(added), added));
  }
  checkpoint();
}

bool Report::finish(bool complete) {
  run_.complete = complete;
  finished_ = true;
  const bool fast_enough = !nccl_tests_ || meets_min_bus_bandwidth(run_, *nccl_tests_);
  if (!fast_enough) {
    print_error(run_.info.warnings.emplace_back(
        "the average bus bandwidth is more than 10% below NCCL_TESTS_MIN_BW"));
  }
  print(options_.format == Format::console ? table_->footer(run_) : render(options_.format));
  if (!printed_all_) {
    print_error("could not write the results to standard output");
  }
  try {
    if (file_) {
      file_->write(render(options_.file_format));
    }
  } catch (const std::system_error& error) {
    print_error(fmt::format("cannot write {}: {}; the results are on standard output",
                            quote(options_.file), error.code().message()));
    return false;
  }
  return printed_all_ && fast_enough;
}

std::string Report::render(Format format) const {
  if (format == Format::json) {
    return result_json(run_);
  }
  if (format == Format::csv) {
    return rows_as_csv(rows_of(run_), run_.info.repetitions);
  }
  std::string text = table_->header(run_.info);
  for (std::size_t result = 0; result < run_.results.size(); ++result) {
    text += table_->rows(run_, result);
  }
  return finished_ ? text + table_->footer(run_) : text;
}

void Report::print(const std::string& text) {
  printed_all_ = print_output(text) && printed_all_;
}

// Saves what is finished, in case the job is killed. A rewrite costs more as the file grows, so a
// slow one is not repeated until ten times as long has gone into measuring.
void Report::checkpoint() {
  constexpr double kCheapSeconds = 0.005;
  constexpr double kMeasuringToSaving = 10;
  if (!file_ || !file_->can_be_rewritten() || run_.results.size() == total_ ||
      (checkpoint_seconds_ > kCheapSeconds &&
       since_checkpoint_.elapsed_seconds() < kMeasuringToSaving * checkpoint_seconds_)) {
    return;
  }
  const Stopwatch saving;
  try {
    file_->write(render(options_.file_format));
  } catch (const std::system_error& error) {
    print_note(
        fmt::format("could not save {} yet: {}", quote(options_.file), error.code().message()));
  }
  checkpoint_seconds_ = saving.elapsed_seconds();
  since_checkpoint_.restart();
}

}  // namespace collbench
