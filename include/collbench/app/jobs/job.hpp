#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collbench/app/backend_choice.hpp"
#include "collbench/app/cases/cases.hpp"
#include "collbench/app/report.hpp"

namespace collbench {

// One run of a program, and the steps that all programs share. Freeing memory that a stuck
// collective uses would block. So whatever holds such memory is a member of the job, which stays
// alive while a failure ends the process.
class Job {
 public:
  // The arguments outlive the job.
  Job(const Request& request, const World& world, const StandardOutput& output)
      : request_(request), world_(world), output_(output), timeline_(world.rank()) {}
  virtual ~Job() = default;

  // Returns the exit status. Throws InputError on every rank, and before anything is measured.
  virtual int run() = 0;

  // Prints a text in place of any measurement. This and the steps below are collective.
  int reply(const std::string& text) const;

 protected:
  void list_cases(const std::function<CaseList()>& make);
  void open_result_files();
  // `instead` overrides the back end that was asked for.
  void start_backend(const Partition& partition, std::optional<BackendChoice> instead = {});
  void fit_cases_to_backend();
  RunInfo describe() const;
  void start_report(RunInfo info, std::unique_ptr<const TextTable> table,
                    std::optional<ClusterCheck> check = {});
  int finish();

  // Tells the watchdog and the report which case is running, or with null that none is.
  void announce(const CaseRecord* record, std::size_t repetition, Report::Count count);

  const Request& request() const { return request_; }
  const World& world() const { return world_; }
  const Timeline& timeline() const { return timeline_; }
  const Group& group() const { return group_.value(); }
  Backend& backend() const { return *chosen_.backend; }
  bool shares_gpus() const { return chosen_.shares_gpus; }
  CaseList& list() { return list_; }
  // Null on all ranks but 0.
  Report* report() { return report_ ? &*report_ : nullptr; }

 private:
  const Request& request_;
  const World& world_;
  const StandardOutput& output_;
  Timeline timeline_;
  CaseList list_;
  std::vector<ResultFile> files_;
  std::optional<Group> group_;
  ChosenBackend chosen_;
  std::optional<Report> report_;
};

using MakeJob = std::unique_ptr<Job> (*)(const Request&, const World&, const StandardOutput&);

template <typename Kind>
std::unique_ptr<Job> make_job(const Request& request, const World& world,
                              const StandardOutput& output) {
  return std::make_unique<Kind>(request, world, output);
}

// A whole program, under the watchdog from before MPI starts until after it ends.
int run_job(const Program& program, const std::vector<std::string>& command, MakeJob make);

}  // namespace collbench
