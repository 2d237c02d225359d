#include "collbench/app/main.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/app/backend_choice.hpp"
#include "collbench/app/cases.hpp"
#include "collbench/app/console.hpp"
#include "collbench/app/report.hpp"
#include "collbench/app/run_info.hpp"
#include "collbench/measure/runner.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/workload/errors.hpp"
#include "collbench/world/launcher.hpp"

namespace collbench {
namespace {

// Runs a step that talks to no other rank. If any rank finds the input bad, all throw.
template <typename Step>
void refuse_together(const World& world, Step step) {
  std::optional<std::string> problem;
  try {
    step();
  } catch (const InputError& error) {
    problem = world.is_root() ? error.what()
                              : fmt::format("{}: {}", world.who(world.rank()), error.what());
  }
  if (const auto first = world.first_message(problem)) {
    throw InputError(*first);
  }
}

// Ranks that differ in any of this would hang, or report a case that not all of them ran.
void require_same_request(const Options& options, const std::vector<Case>& cases,
                          const World& world) {
  const Schedule& schedule = options.schedule;
  std::string request = fmt::format(
      "{} {} {} {} {} {} {} {} {}", version(), options.reply, options.list_cases, options.share_gpu,
      static_cast<int>(options.backend), options.repetitions, schedule.warmups, schedule.checks,
      schedule.repeats ? -static_cast<double>(*schedule.repeats) : schedule.min_time_seconds);
  for (const Case& each : cases) {
    request +=
        fmt::format(" {} {}", name_of(each.id), fingerprint(format_sizes(each.id.layout->counts)));
  }
  const std::vector<double> prints = world.gather(static_cast<double>(fingerprint(request)));
  const auto odd = std::ranges::find_if(prints, [&](double print) { return print != prints[0]; });
  if (odd != prints.end()) {
    throw InputError(
        fmt::format("{} was asked to run something else than rank 0; give every rank "
                    "the same program, arguments and BENCHMARK_ variables",
                    world.who(static_cast<int>(odd - prints.begin()))));
  }
}

// One run of a program. It owns all that a failure must not unwind.
class Job {
 public:
  Job(const World& world, std::vector<std::string> command)
      : world_(world), timeline_(world.rank()), command_(std::move(command)) {}

  // Throws InputError on every rank, and before anything is measured.
  int run(CollectiveId collective) {
    refuse_together(world_, [&] {
      options_ = parse_command_line(collective, {command_.begin() + 1, command_.end()});
      if (options_.reply.empty()) {
        cases_ = select_cases(options_, world_.size());
      }
    });
    require_same_request(options_, cases_, world_);
    if (!options_.reply.empty() || options_.list_cases) {
      return reply();
    }
    start();
    return measure_all();
  }

  [[noreturn]] void abort(const std::exception& error) {
    const std::string reason = fmt::format("{}: {}", world_.who(world_.rank()), error.what());
    if (report_ && running_ != nullptr) {
      report_->add({.id = running_->id, .repetition = repetition_, .failure = {reason}});
    } else {
      print_error(running_ == nullptr ? reason : name_of(running_->id) + ": " + reason);
    }
    if (report_) {
      report_->finish(false);
    }
    world_.abort();
  }

 private:
  int reply() const {
    std::string text = options_.reply;
    for (const Case& each : cases_) {
      text += name_of(each.id) + "\n";
    }
    return world_.any(world_.is_root() && !print_output(text)) ? kExitFailed : kExitOk;
  }

  void start() {
    std::optional<OutputFile> file;
    refuse_together(world_, [&] {
      if (world_.is_root() && !options_.output.file.empty()) {
        file.emplace(options_.output.file);
      }
    });
    chosen_ = choose_backend(options_, world_, timeline_);
    std::vector<CaseId> ids;
    refuse_together(world_, [&] {
      for (Case& each : cases_) {
        each.id.share_gpu = chosen_.shares_gpus;
        const Plan plan = make_plan(workload_of(each), each.strategy, world_.member());
        if (const auto why = chosen_.backend->why_unsupported(plan)) {
          throw InputError(*why);
        }
        ids.push_back(each.id);
      }
    });
    RunInfo info = describe_run(options_, command_, chosen_, world_);
    timeline_.mark(configuration_json(info, ids));
    if (world_.is_root()) {
      report_.emplace(options_.output, std::move(file), std::move(info), ids);
    }
    runner_.emplace(*chosen_.backend, world_, timeline_, options_.schedule);
  }

  int measure_all() {
    bool all_measured = true;
    for (const Case& each : cases_) {
      for (repetition_ = 0; repetition_ < options_.repetitions; ++repetition_) {
        if (report_) {
          report_->starting(each.id);
        }
        running_ = &each;
        CaseResult result = runner_->run(each);
        running_ = nullptr;
        result.repetition = repetition_;
        all_measured = all_measured && result.measurement;
        if (report_) {
          report_->add(std::move(result));
        }
      }
    }
    // Before the libraries shut down, since that can hang.
    const bool delivered = !report_ || report_->finish(all_measured);
    report_.reset();
    return world_.any(!all_measured || !delivered) ? kExitFailed : kExitOk;
  }

  const World& world_;
  Timeline timeline_;
  std::vector<std::string> command_;
  Options options_;
  std::vector<Case> cases_;
  ChosenBackend chosen_;
  std::optional<Runner> runner_;
  std::optional<Report> report_;
  const Case* running_ = nullptr;
  std::size_t repetition_ = 0;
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
