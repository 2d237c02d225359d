#include <map>
#include <random>

#include "collbench/app/dry_run.hpp"
#include "collbench/app/job.hpp"
#include "collbench/app/main.hpp"
#include "collbench/app/nccl_tests_options.hpp"
#include "collbench/app/request.hpp"
#include "collbench/app/run_order.hpp"
#include "collbench/app/screening.hpp"
#include "collbench/core/measure/comparison.hpp"
#include "collbench/core/measure/overlap.hpp"
#include "collbench/core/measure/search.hpp"
#include "collbench/results/table.hpp"

namespace collbench {
namespace {

// Cases that are measured side by side.
struct Contest {
  std::vector<const Case*> cases;
  std::optional<Search> search;
  std::size_t repetitions = 0;  // So far.
};

class CollectiveJob final : public Job {
 public:
  CollectiveJob(JobStart start, const Program& program)
      : Job(std::move(start)), program_(program) {}

  int run() override {
    request_ = read_request(program_, command(), world());
    const Options& options = request_.options;
    if (!options.reply.empty() || options.list_cases) {
      return reply(options.reply + case_names(), warnings());
    }
    claim_files(options);
    start_backend(options, *request_.partition);
    prepare_cases();
    RunInfo info = describe(options);
    info.partition = request_.partition;
    info.warnings = warnings();
    if (options.dry_run) {
      return reply(dry_run_text(cases(), info, *chosen().backend, group()), warnings());
    }
    std::vector<CaseId> ids;
    for (const Case& each : cases()) {
      ids.push_back(identify(each));
    }
    timeline().mark(configuration_json(info, ids));
    start_report(options, std::move(info), make_table(ids));
    measure_all();
    return finish();
  }

 private:
  std::vector<Case>& cases() { return request_.list.cases; }

  std::string case_names() {
    std::string text;
    for (const Case& each : cases()) {
      text += name_of(each) + "\n";
    }
    return text;
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all = request_.options.warnings;
    all.insert(all.end(), request_.list.warnings.begin(), request_.list.warnings.end());
    return all;
  }

  void prepare_cases() {
    const Backend& backend = *chosen().backend;
    if (request_.options.compat) {
      nccl_tests_ = fit_nccl_tests_sweep(request_, free_for_each_rank(world(), backend));
      nccl_tests_->command = command();
    }
    for (Case& each : cases()) {
      each.share_gpu = chosen().shares_gpus;
    }
    world().refuse_together([&] { screen_cases(request_.list, backend, world().progress()); });
  }

  std::unique_ptr<const TextTable> make_table(const std::vector<CaseId>& ids) const {
    if (nccl_tests_) {
      return std::make_unique<NcclTestsTable>(program_.collective, *nccl_tests_);
    }
    return std::make_unique<Table>(ids);
  }

  void deliver(std::vector<CaseResult> results, const std::optional<Search>& search = {}) {
    for (CaseResult& result : results) {
      result.repetition = repetition_;
    }
    world().progress().enter("the writing of results");
    if (report() != nullptr) {
      report()->add_comparison(std::move(results), search);
    }
  }

  // Cases that are compared get the same amount, and so do all if the user has named one.
  void give_compute(const std::vector<const Case*>& compared) {
    if (compute_slices_ == 0 || request_.options.overlap_us == 0) {
      compute_slices_ = calibrate_compute(*runner_, compared, request_.options.schedule);
    }
    for (const Case* const spec : compared) {
      cases()[spec->number].load.compute_slices = compute_slices_;
    }
  }

  // What happens once, before a contest's first repetition.
  void begin(Contest& contest) {
    const Options& options = request_.options;
    if (options.overlap_us) {
      give_compute(contest.cases);
    }
    if (options.tuning == Tuning::search) {
      SearchOutcome outcome = search_among(*runner_, contest.cases, options.schedule);
      deliver(std::move(outcome.failed));
      contest.cases = std::move(outcome.finalists);
      contest.search = std::move(outcome.search);
    } else if (options.tuning == Tuning::exhaustive) {
      contest.search.emplace();
    }
    if (contest.search) {
      contest.search->orders_launches = chosen().backend->describe().orders_launches;
    }
  }

  void measure(Contest& contest) {
    repetition_ = contest.repetitions++;
    if (repetition_ == 0) {
      begin(contest);
    }
    deliver(compare(*runner_, contest.cases, request_.options.schedule,
                    contest.search ? kConfirmationRounds : kComparisonRounds),
            contest.search);
    ++progress_.number;
  }

  void measure_all() {
    runner_.emplace(*chosen().backend, group(), timeline(),
                    [this](const Case* spec) { announce(spec, repetition_, progress_); });
    runner_->keep_memory(request_.list.sizes_to_keep);
    std::map<std::size_t, Contest> contests;
    for (const Case& each : cases()) {
      contests[each.comparison].cases.push_back(&each);
    }
    std::uint32_t seed = std::random_device()();
    world().broadcast(std::as_writable_bytes(std::span(&seed, 1)), 0);
    const std::vector<Cycle> cycles = run_order(cases(), request_.options, seed);
    for (const Cycle& cycle : cycles) {
      progress_.total += cycle.comparisons.size() * cycle.times;
    }
    for (const Cycle& cycle : cycles) {
      for (std::uint64_t done = 0; done < cycle.times || cycle.times == 0; ++done) {
        for (const std::size_t comparison : cycle.comparisons) {
          measure(contests.at(comparison));
        }
      }
    }
  }

  Program program_;
  Request request_;
  std::optional<NcclTestsSettings> nccl_tests_;
  std::optional<Runner> runner_;
  std::size_t repetition_ = 0;
  Report::Count progress_{.number = 1};
  std::uint64_t compute_slices_ = 0;
};

int run_cases(const Program& program, const std::vector<std::string>& command) {
  return run_job(program, command, [&](JobStart start) {
    return std::make_unique<CollectiveJob>(std::move(start), program);
  });
}

}  // namespace

int benchmark_main(CollectiveId collective, int argc, const char* const* argv) {
  return run_cases(collective, with_implied_compat(collective, {argv, argv + argc}));
}

int step_main(int argc, const char* const* argv) {
  return run_cases(Program::step(), {argv, argv + argc});
}

}  // namespace collbench
