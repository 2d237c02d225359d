#include "collbench/app/main.hpp"

#include <fmt/format.h>

#include <map>

#include "collbench/app/backend_choice.hpp"
#include "collbench/app/console.hpp"
#include "collbench/app/dry_run.hpp"
#include "collbench/app/nccl_tests_options.hpp"
#include "collbench/app/report.hpp"
#include "collbench/app/request.hpp"
#include "collbench/app/run_info.hpp"
#include "collbench/app/screening.hpp"
#include "collbench/measure/comparison.hpp"
#include "collbench/measure/search.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/workload/errors.hpp"
#include "collbench/world/launcher.hpp"

namespace collbench {
namespace {

// One run of a program. It owns all that a failure must not unwind.
class Job {
 public:
  Job(const World& world, std::vector<std::string> command)
      : world_(world), timeline_(world.rank()), command_(std::move(command)) {}

  // Throws InputError on every rank, and before anything is measured.
  int run(CollectiveId collective) {
    request_ = read_request(collective, command_, world_);
    const Options& options = request_.options;
    if (!options.reply.empty() || options.list_cases) {
      return reply(options.reply + case_names());
    }
    std::optional<OutputFile> file;
    world_.refuse_together([&] {
      if (world_.is_root() && !options.output.file.empty() && !options.dry_run) {
        file.emplace(options.output.file);
      }
    });
    prepare();
    RunInfo info = describe_run(options, command_, chosen_, *group_);
    info.partition = request_.partition;
    info.warnings = warnings();
    if (options.dry_run) {
      return reply(dry_run_text(cases(), info, *chosen_.backend, *group_));
    }
    start_report(std::move(file), std::move(info));
    return measure_all();
  }

  [[noreturn]] void abort(const std::exception& error) {
    const std::string reason = fmt::format("{}: {}", world_.who(world_.rank()), error.what());
    if (report_ && running_ != nullptr) {
      report_->add({{.id = running_->id,
                     .number = running_->number,
                     .repetition = repetition_,
                     .failure = {reason}}});
    } else {
      print_error(running_ == nullptr ? reason : name_of(running_->id) + ": " + reason);
    }
    if (report_) {
      report_->finish(false);
    }
    world_.abort();
  }

 private:
  std::vector<Case>& cases() { return request_.list.cases; }

  std::string case_names() {
    std::string text;
    for (const Case& each : cases()) {
      text += name_of(each.id) + "\n";
    }
    return text;
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all = request_.options.warnings;
    all.insert(all.end(), request_.list.warnings.begin(), request_.list.warnings.end());
    return all;
  }

  int reply(const std::string& text) const {
    if (world_.is_root()) {
      std::ranges::for_each(warnings(), print_note);
    }
    return world_.any(world_.is_root() && !print_output(text)) ? kExitFailed : kExitOk;
  }

  void prepare() {
    group_.emplace(world_, *request_.partition);
    chosen_ = choose_backend(request_.options, *group_, timeline_);
    if (request_.options.compat) {
      const double free = world_.min(static_cast<double>(chosen_.backend->free_bytes()));
      nccl_tests_ = fit_nccl_tests_sweep(request_, free);
    }
    for (Case& each : cases()) {
      each.id.share_gpu = chosen_.shares_gpus;
    }
    world_.refuse_together([&] { screen_cases(request_.list, *chosen_.backend); });
  }

  void start_report(std::optional<OutputFile> file, RunInfo info) {
    std::vector<CaseId> ids;
    for (const Case& each : cases()) {
      ids.push_back(each.id);
    }
    timeline_.mark(configuration_json(info, ids));
    if (world_.is_root()) {
      report_.emplace(request_.options.output, std::move(file), std::move(info), ids, nccl_tests_);
    }
  }

  void deliver(std::vector<CaseResult> results, const std::optional<Search>& search = {}) {
    for (CaseResult& result : results) {
      result.repetition = repetition_;
      any_failed_ = any_failed_ || result.failed();
    }
    if (report_) {
      report_->add(std::move(results), search);
    }
  }

  void measure(std::vector<const Case*> compared) {
    const Options& options = request_.options;
    std::optional<Search> search;
    repetition_ = 0;
    if (options.tuning == Tuning::search) {
      SearchOutcome outcome = search_among(*runner_, compared, options.schedule);
      deliver(std::move(outcome.failed));
      compared = std::move(outcome.finalists);
      search = std::move(outcome.search);
    } else if (options.tuning == Tuning::exhaustive) {
      search.emplace();
    }
    for (; repetition_ < options.repetitions; ++repetition_) {
      deliver(compare(*runner_, compared, options.schedule,
                      search ? kConfirmationRounds : kComparisonRounds),
              search);
    }
  }

  int measure_all() {
    runner_.emplace(*chosen_.backend, *group_, timeline_, [this](const Case* spec) {
      running_ = spec;
      if (report_ && spec != nullptr) {
        report_->starting(*spec, repetition_);
      }
    });
    std::map<std::size_t, std::vector<const Case*>> comparisons;
    for (const Case& each : cases()) {
      comparisons[each.comparison].push_back(&each);
    }
    for (const auto& comparison : comparisons) {
      measure(comparison.second);
    }
    // Before the libraries shut down, since that can hang.
    const bool accepted = !report_ || report_->finish(!any_failed_);
    report_.reset();
    return world_.any(any_failed_ || !accepted) ? kExitFailed : kExitOk;
  }

  const World& world_;
  Timeline timeline_;
  std::vector<std::string> command_;
  Request request_;
  std::optional<Group> group_;
  ChosenBackend chosen_;
  std::optional<NcclTestsSettings> nccl_tests_;
  std::optional<Runner> runner_;
  std::optional<Report> report_;
  const Case* running_ = nullptr;
  std::size_t repetition_ = 0;
  bool any_failed_ = false;
};

}  // namespace

int benchmark_main(CollectiveId collective, int argc, const char* const* argv) {
  const World world;
  if (const auto mismatch = launcher_mismatch(world.size())) {
    if (is_first_task()) {
      print_error(*mismatch);
    }
    return kExitBadInput;
  }
  Job job(world, {argv, argv + argc});
  try {
    return job.run(collective);
  } catch (const InputError& error) {
    if (world.is_root()) {
      print_error(error.what());
    }
    return kExitBadInput;
  } catch (const std::exception& error) {
    job.abort(error);
  }
}

}  // namespace collbench
