#include "collbench/app/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <system_error>
#include <utility>

#include "collbench/app/empty_result.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/google_benchmark.hpp"
#include "collbench/results/ranking_text.hpp"
#include "collbench/results/stragglers.hpp"
#include "collbench/results/warnings.hpp"
#include "collbench/runtime/ranks/launcher.hpp"

namespace collbench {

Report::Report(const OutputOptions& options, const StandardOutput& output,
               std::vector<ResultFile> files, RunInfo info, std::unique_ptr<const TextTable> table)
    : options_(options),
      output_(output),
      files_(std::move(files)),
      run_{.info = std::move(info), .machine_context = machine_context_json()},
      table_(std::move(table)),
      progress_(options.progress.value_or(errors_reach_a_terminal())) {
  deliver();
  saving_seconds_ = 0;  // However slow that was, the first case is saved as soon as it ends.
  std::ranges::for_each(run_.info.warnings, print_note);
  for (const Warning& warning : run_.info.timing_warnings) {
    print_warning(warning.message);
  }
  if (options_.format == Format::console) {
    print(table_->header(run_.info));
  } else {
    std::ranges::for_each(run_.info.notes, print_note);
  }
}

void Report::running(const Case* spec, std::size_t repetition, Count count) {
  const std::lock_guard lock(mutex_);
  running_.reset();
  if (spec != nullptr) {
    running_ = {.id = identify(*spec), .number = spec->number, .repetition = repetition};
  }
  if (running_ && progress_ && !finished_) {
    show_progress(count.number, count.total, name_of(running_->id));
  }
}

void Report::add(std::vector<CaseResult> results) {
  const std::lock_guard lock(mutex_);
  append(std::move(results));
}

void Report::add_comparison(std::vector<CaseResult> results, const std::optional<Search>& search) {
  const std::lock_guard lock(mutex_);
  const Comparison added{run_.results.size(), results.size(), search};
  if (!finished_ && added.count > (search ? 0 : 1)) {
    run_.comparisons.push_back(added);
    // Or CSV would leave the answer unsaid.
    if (search && options_.format == Format::csv) {
      print_note("the tuner's findings, which CSV has no place for:" +
                 comparison_text(results, added));
    }
  }
  append(std::move(results));
}

void Report::append(std::vector<CaseResult> results) {
  if (finished_ || results.empty()) {
    return;
  }
  for (CaseResult& result : results) {
    has_findings_ = has_findings_ || result.measurement || result.failure.wrong > 0;
    result.timing_warnings = warnings_about(result);
    run_.results.push_back(std::move(result));
  }
  if (seconds_until_due() <= 0) {
    deliver();
  } else if (!latecomer_.joinable()) {
    latecomer_ = std::jthread([this](const std::stop_token& stop) { deliver_when_overdue(stop); });
  }
}

// A rewrite costs more as the file grows, so a slow one is not repeated until ten times as long has
// gone into measuring. That keeps the whole cost linear.
double Report::seconds_until_due() const {
  constexpr double kCheapSeconds = 0.005;
  constexpr double kMeasuringToSaving = 10;
  return saving_seconds_ <= kCheapSeconds
             ? 0
             : kMeasuringToSaving * saving_seconds_ - since_saving_.elapsed_seconds();
}

// Saving between cases disturbs none, but quick cases must not wait for the end of a long one.
void Report::deliver_when_overdue(const std::stop_token& stop) {
  constexpr std::chrono::duration<double> kGrace{0.5};
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  for (std::size_t seen = 0;
       !never.wait_for(lock, stop, kGrace, [&] { return finished_ || stop.stop_requested(); });
       seen = run_.results.size()) {
    if (printed_ < seen && seen == run_.results.size() && seconds_until_due() <= 0) {
      deliver();
    }
  }
}

void Report::deliver() {
  if (!files_.empty()) {
    const Stopwatch saving;
    if (const auto problem = save(true); problem && !std::exchange(told_of_failed_save_, true)) {
      print_warning(*problem + "; trying again as cases finish");
    }
    saving_seconds_ = saving.elapsed_seconds();
    since_saving_.restart();
  }
  print_new_rows();
  if (files_.empty() && options_.format == Format::console) {
    table_->shed(run_);
    printed_ = run_.results.size();
  }
}

void Report::print_new_rows() {
  if (progress_) {
    clear_progress();
  }
  for (; printed_ < run_.results.size(); ++printed_) {
    const CaseResult& result = run_.results[printed_];
    if (options_.format == Format::console) {
      print(table_->rows(run_, printed_));
    } else if (result.measurement && result.measurement->per_rank) {
      print_note(fmt::format("{}: {}", name_of(result.id),
                             straggler_verdict(*result.measurement->per_rank, run_.info)));
    }
    // The watchdog has told of the one that ended the job.
    if (result.failed() && result.failure.reason != run_.ended_by) {
      print_error(fmt::format("{}: {}", name_of(result.id), result.failure.reason));
    }
  }
}

bool Report::finish() {
  const std::lock_guard lock(mutex_);
  if (finished_) {
    return false;
  }
  run_.ran_to_end = true;
  return conclude() && run_.is_complete();
}

void Report::cut_short(const Ending& ending) {
  // The main thread may be stuck in here, on a pipe or on the file system.
  const std::unique_lock lock(mutex_, std::chrono::seconds(10));
  if (!lock || finished_) {
    return;
  }
  run_.ended_by = ending.reason;
  if (running_ && ending.is_failure()) {
    running_->failure = {ending.reason};
    run_.results.push_back(*running_);
  }
  conclude();
}

bool Report::conclude() {
  finished_ = true;
  const std::optional<std::string> objection = table_->objection(run_);
  if (objection) {
    print_error(run_.info.warnings.emplace_back(*objection));
  }
  // First, in case the job is killed or standard output is stuck; but a stream gets the table
  // first.
  std::optional<std::string> problem = save(true);
  print_new_rows();
  if (options_.format == Format::console) {
    print(table_->footer(run_));
  } else {
    print(render(options_.format));
    std::ranges::for_each(table_->findings(run_), print_note);
  }
  for (const Warning& warning : summarize_warnings(run_.results)) {
    print_warning(warning.message);
  }
  if (const auto of_a_stream = save(false)) {
    problem = of_a_stream;
  }
  if (!printed_all_) {
    print_error("could not write the results to standard output");
  }
  if (problem) {
    print_error(fmt::format("{}, so any file there is out of date{}", *problem,
                            printed_all_ ? "; the results are on standard output" : ""));
  }
  return printed_all_ && !objection && !problem;
}

std::optional<std::string> Report::save(bool rewritable) {
  std::optional<std::string> problem;
  for (const ResultFile& each : files_) {
    if (each.file.can_be_rewritten() != rewritable) {
      continue;
    }
    try {
      if (has_findings_ || !each.file.holds_older_content()) {
        each.file.write(render(each.format));
      } else if (finished_) {
        say_that_older_file_stays(each.path);
      }
    } catch (const std::system_error& error) {
      problem = problem.value_or(
          fmt::format("cannot write {}: {}", quote(each.path), error.code().message()));
    }
  }
  return problem;
}

std::string Report::render(Format format) {
  if (format == Format::json) {
    return json_.render(run_);
  }
  if (format == Format::nccl_tests_json) {
    return table_->json(run_);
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
  printed_all_ = output_.print(text) && printed_all_;
}

}  // namespace collbench
