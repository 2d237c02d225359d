#pragma once

#include <mutex>
#include <thread>

#include "collbench/app/options/request.hpp"
#include "collbench/base/cli/console.hpp"
#include "collbench/core/plan/stopwatch.hpp"
#include "collbench/results/text_table.hpp"
#include "collbench/runtime/watchdog/watchdog.hpp"

namespace collbench {

struct ResultFile {
  std::string path;
  Format format;
  OutputFile file;
};

// Sends a run's results to standard output and to the result files. Only rank 0 has one, and any
// thread may call it. A row is printed only once it is saved, so a killed job loses none that was
// seen.
class Report {
 public:
  // Prints the table's header. An older file stays until a case is measured or has wrong data.
  Report(const OutputOptions& options, const StandardOutput& output, std::vector<ResultFile> files,
         RunInfo info, std::unique_ptr<const TextTable> table, std::optional<ClusterCheck> check);

  struct Count {
    std::size_t number = 0;
    std::size_t total = 0;
  };

  // Names the case to show as progress, and to blame if the job fails. Null between cases.
  void running(const CaseRecord* record, std::size_t repetition, Count count);

  // Results that were measured side by side, and the search that chose them, if one did.
  void add(std::vector<CaseRecord> results, const std::optional<Search>& search = {});

  void set_library_tuning(LibraryTuning tuning);

  // The verdict on a cluster so far, in place of the last one.
  void set_check(ClusterCheck check);

  // Writes the remaining output, and returns whether every case was right, delivered, and fast
  // enough if a minimum was set.
  bool finish();
  // The same, for a job that is about to be ended. Later calls do nothing.
  void cut_short(const Ending& ending);

 private:
  double seconds_until_due() const;
  void deliver_when_overdue(const std::stop_token& stop);
  void deliver_when_due();
  void deliver();
  void print_new_rows();
  bool conclude();
  // Writes the files that can be rewritten, or else the streams. Returns the first problem.
  std::optional<std::string> save(bool rewritable);
  void render(Format format, const TextSink& sink) const;
  void print(std::string_view text);

  std::timed_mutex mutex_;
  OutputOptions options_;
  const StandardOutput& output_;
  std::vector<ResultFile> files_;
  Run run_;
  std::unique_ptr<const TextTable> table_;
  bool progress_;
  std::optional<CaseRecord> running_;
  std::size_t printed_ = 0;
  bool is_worth_saving_ = false;  // The results justify replacing an older file.
  bool has_unsaved_check_ = false;
  bool finished_ = false;
  bool printed_all_ = true;
  bool told_of_failed_save_ = false;
  Stopwatch since_saving_;
  double saving_seconds_ = 0;
  std::jthread overdue_saver_;
};

}  // namespace collbench
