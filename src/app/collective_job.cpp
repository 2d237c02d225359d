#include <map>

#include "collbench/app/dry_run.hpp"
#include "collbench/app/job.hpp"
#include "collbench/app/main.hpp"
#include "collbench/app/nccl_tests_options.hpp"
#include "collbench/app/request.hpp"
#include "collbench/app/screening.hpp"
#include "collbench/measure/comparison.hpp"
#include "collbench/measure/overlap.hpp"
#include "collbench/measure/search.hpp"
#include "collbench/results/table.hpp"

namespace collbench {
namespace {

class CollectiveJob final : public Job {
 public:
  CollectiveJob(const World& world, std::vector<std::string> command, const Program& program)
      : Job(world, std::move(command)), program_(program) {}

  int run() override {
    request_ = read_request(program_, command(), world());
    const Options& options = request_.options;
    if (!options.reply.empty() || options.list_cases) {
      return reply(options.reply + case_names(), warnings());
    }
    claim_file(options);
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
      ids.push_back(each.id);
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
      text += name_of(each.id) + "\n";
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
    }
    for (Case& each : cases()) {
      each.id.share_gpu = chosen().shares_gpus;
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

  void measure(std::vector<const Case*> compared) {
    const Options& options = request_.options;
    std::optional<Search> search;
    repetition_ = 0;
    if (options.overlap_us) {
      give_compute(compared);
    }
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

  void measure_all() {
    runner_.emplace(*chosen().backend, group(), timeline(), [this](const Case* spec) {
      const std::size_t repetitions = request_.options.repetitions;
      const std::size_t before = spec == nullptr ? 0 : spec->number * repetitions + repetition_;
      announce(spec, repetition_, {before + 1, cases().size() * repetitions});
    });
    std::map<std::size_t, std::vector<const Case*>> comparisons;
    for (const Case& each : cases()) {
      comparisons[each.comparison].push_back(&each);
    }
    for (const auto& comparison : comparisons) {
      measure(comparison.second);
    }
  }

  Program program_;
  Request request_;
  std::optional<NcclTestsSettings> nccl_tests_;
  std::optional<Runner> runner_;
  std::size_t repetition_ = 0;
  std::uint64_t compute_slices_ = 0;
};

int run_cases(const Program& program, int argc, const char* const* argv) {
  return run_job(program, {argv, argv + argc},
                 [&](const World& world, std::vector<std::string> command) {
                   return std::make_unique<CollectiveJob>(world, std::move(command), program);
                 });
}

}  // namespace

int benchmark_main(CollectiveId collective, int argc, const char* const* argv) {
  return run_cases(collective, argc, argv);
}

int step_main(int argc, const char* const* argv) {
  return run_cases(Program::step(), argc, argv);
}

}  // namespace collbench
