#include "collbench/app/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <system_error>
#include <utility>

#include "collbench/app/empty_result.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/check_text.hpp"
#include "collbench/results/ranking.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/results/rows.hpp"
#include "collbench/results/warnings.hpp"
#include "collbench/runtime/ranks/launcher.hpp"

namespace collbench {

Report::Report(const OutputOptions& options, const StandardOutput& output,
               std::vector<ResultFile> files, RunInfo info, std::unique_ptr<const TextTable> table,
               std::optional<ClusterCheck> check)
    : options_(options),
      output_(output),
      files_(std::move(files)),
      run_(start_run(std::move(info))),
      table_(std::move(table)),
      progress_(options.progress.value_or(errors_reach_a_terminal())) {
  run_.check = std::move(check);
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

void Report::running(const CaseRecord* record, std::size_t repetition, Count count) {
  const std::lock_guard lock(mutex_);
  running_.reset();
  if (record != nullptr) {
    running_ = {record->id, record->name, record->number, repetition};
  }
  if (running_ && progress_ && !finished_) {
    show_progress(count.number, count.total, running_->name);
  }
}

void Report::add(std::vector<CaseRecord> results, const std::optional<Search>& search) {
  const std::lock_guard lock(mutex_);
  if (finished_ || results.empty()) {
    return;
  }
  const std::string ranking = ranking_text(results, search);
  if (!ranking.empty()) {
    run_.rankings[run_.cases.size() + results.size()] = ranking;
  }
  if (search) {
    run_.tunings.push_back(tuning_record(results, *search));
  }
  if (search && options_.format == Format::csv) {
    print_note("the tuner's findings, which CSV has no place for:" + ranking);
  }
  for (CaseRecord& result : results) {
    is_worth_saving_ = is_worth_saving_ || result.is_ok() || result.failure.wrong > 0;
    run_.cases.push_back(std::move(result));
  }
  deliver_when_due();
}

void Report::set_library_tuning(LibraryTuning tuning) {
  const std::lock_guard lock(mutex_);
  run_.library_tuning = std::move(tuning);
}

void Report::set_check(ClusterCheck check) {
  const std::lock_guard lock(mutex_);
  if (!finished_) {
    run_.check = std::move(check);
    is_worth_saving_ = has_unsaved_check_ = true;
    deliver_when_due();
  }
}

void Report::deliver_when_due() {
  if (seconds_until_due() <= 0) {
    deliver();
  } else if (!overdue_saver_.joinable()) {
    overdue_saver_ =
        std::jthread([this](const std::stop_token& stop) { deliver_when_overdue(stop); });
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

// Saving normally happens between cases, where it disturbs no measurement. This thread saves quick
// cases that would otherwise wait for the end of a long one.
void Report::deliver_when_overdue(const std::stop_token& stop) {
  constexpr std::chrono::duration<double> kGrace{0.5};
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  for (std::size_t seen = 0;
       !never.wait_for(lock, stop, kGrace, [&] { return finished_ || stop.stop_requested(); });
       seen = run_.cases.size()) {
    if ((has_unsaved_check_ || (printed_ < seen && seen == run_.cases.size())) &&
        seconds_until_due() <= 0) {
      deliver();
    }
  }
}

void Report::deliver() {
  has_unsaved_check_ = false;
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
    table_->drop_printed(run_);
    printed_ = run_.cases.size();
  }
}

void Report::print_new_rows() {
  if (progress_) {
    clear_progress();
  }
  for (; printed_ < run_.cases.size(); ++printed_) {
    const CaseRecord& record = run_.cases[printed_];
    if (options_.format == Format::console) {
      print(table_->rows(run_, printed_));
    } else if (record.per_rank) {
      print_note(fmt::format("{}: {}", record.name, record.per_rank->verdict));
    }
    // The watchdog has already reported the failure that ended the job.
    if (record.failed() && record.failure.reason != run_.ended_by) {
      print_error(fmt::format("{}: {}", record.name, record.failure.reason));
    }
  }
}

bool Report::finish() {
  const std::lock_guard lock(mutex_);
  if (finished_) {
    return false;
  }
  run_.ran_to_end = true;
  return conclude() && run_.is_complete() && (!run_.check || run_.check->passes());
}

void Report::cut_short(const Ending& ending) {
  // The main thread may be stuck in here, on a pipe or on the file system.
  const std::unique_lock lock(mutex_, std::chrono::seconds(10));
  if (!lock || finished_) {
    return;
  }
  run_.ended_by = ending.reason;
  if (running_ && ending.is_failure()) {
    run_.cases.emplace_back(*running_).fail({ending.reason});
  }
  conclude();
}

bool Report::conclude() {
  finished_ = true;
  const std::optional<std::string> objection = table_->objection(run_);
  if (objection) {
    print_error(run_.info.warnings.emplace_back(*objection));
  }
  // Files are saved first, in case the job is killed or standard output is stuck. A stream is
  // written last, so that the table comes before it if they share standard output.
  std::optional<std::string> problem = save(true);
  print_new_rows();
  if (options_.format == Format::console) {
    print(table_->footer(run_));
  } else {
    render(options_.format, [this](std::string_view piece) { print(piece); });
    std::ranges::for_each(table_->findings(run_), print_note);
  }
  for (const Warning& warning : summarize_warnings(run_)) {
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
  run_.links = link_map(run_);
  std::optional<std::string> problem;
  for (const ResultFile& each : files_) {
    // Scripts and monitors act on these two, so they get only the final verdict.
    const bool must_wait =
        !finished_ && (each.format == Format::hosts || each.format == Format::prometheus);
    if (each.file.can_be_rewritten() != rewritable || must_wait) {
      continue;
    }
    try {
      if (is_worth_saving_ || !each.file.holds_older_content()) {
        each.file.write([&](const TextSink& sink) { render(each.format, sink); });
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

void Report::render(Format format, const TextSink& sink) const {
  if (format == Format::json) {
    write_result(run_, sink);
  } else if (format == Format::nccl_tests_json) {
    table_->write_json(run_, sink);
  } else if (format == Format::csv) {
    write_csv(run_, sink);
  } else if (format == Format::hosts || format == Format::prometheus) {
    sink((format == Format::hosts ? exclude_list : prometheus_text)(run_.check.value()));
  } else {
    sink(table_->header(run_.info));
    for (std::size_t index = 0; index < run_.cases.size(); ++index) {
      sink(table_->rows(run_, index));
    }
    sink(finished_ ? table_->footer(run_) : "");
  }
}

void Report::print(std::string_view text) {
  printed_all_ = output_.print(text) && printed_all_;
}

}  // namespace collbench
