#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collbench/app/backend_choice.hpp"
#include "collbench/app/options.hpp"
#include "collbench/app/report.hpp"
#include "collbench/core/measure/runner.hpp"

namespace collbench {

// What a job starts from. The references outlive it.
struct JobStart {
  const World& world;
  const StandardOutput& output;
  std::vector<std::string> command;
};

// One run of a program, and the steps that all programs share. It owns all that a failure must not
// unwind.
class Job {
 public:
  explicit Job(JobStart start)
      : world_(start.world),
        output_(start.output),
        timeline_(world_.rank()),
        command_(std::move(start.command)) {}
  virtual ~Job() = default;

  // Returns the exit status. Throws InputError on every rank, and before anything is measured.
  virtual int run() = 0;

 protected:
  // All are collective.
  int reply(const std::string& text, const std::vector<std::string>& warnings) const;
  void claim_files(const Options& options);
  void start_backend(const Options& options, const Partition& partition);
  RunInfo describe(const Options& options) const;
  void start_report(const Options& options, RunInfo info, std::unique_ptr<const TextTable> table);
  int finish();

  // Tells the watchdog and the report what is running. Null ends it.
  void announce(const Case* spec, std::size_t repetition, Report::Count count);

  const World& world() const { return world_; }
  const Timeline& timeline() const { return timeline_; }
  const std::vector<std::string>& command() const { return command_; }
  const Group& group() const { return group_.value(); }
  const ChosenBackend& chosen() const { return chosen_; }
  // Null on all ranks but 0.
  Report* report() { return report_ ? &*report_ : nullptr; }

 private:
  const World& world_;
  const StandardOutput& output_;
  Timeline timeline_;
  std::vector<std::string> command_;
  std::vector<ResultFile> files_;
  std::optional<Group> group_;
  ChosenBackend chosen_;
  std::optional<Report> report_;
};

using MakeJob = std::function<std::unique_ptr<Job>(JobStart)>;

// A whole program, under the watchdog from before MPI starts until after it ends.
int run_job(const Program& program, const std::vector<std::string>& command, const MakeJob& make);

}  // namespace collbench
