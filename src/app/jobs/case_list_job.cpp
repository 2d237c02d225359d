// The job of the collectives' programs and of bench_step: it makes a list of cases and runs them.

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "collbench/app/jobs/dry_run.hpp"
#include "collbench/app/jobs/job.hpp"
#include "collbench/app/jobs/tuning_folder.hpp"
#include "collbench/app/main.hpp"
#include "collbench/core/measure/comparison.hpp"
#include "collbench/core/measure/overlap.hpp"
#include "collbench/core/measure/search.hpp"
#include "collbench/core/tuning/tune_library.hpp"
#include "collbench/results/result_json.hpp"
#include "collbench/results/table.hpp"

namespace collbench {
namespace {

// Cases that differ only in how they are launched. They are measured side by side and ranked.
struct ComparedCases {
  std::vector<const Case*> cases;
  std::optional<Search> search;
  std::size_t repetitions_done = 0;
};

bool are_of_one_sweep(const Case& one, const Case& other) {
  const auto settings = [](const Case& spec) {
    const Operation first = operations_on_wire(spec).front();
    return std::tuple(first.dtype, first.reduction, first.root);
  };
  return settings(one) == settings(other);
}

// The order of measuring, in stretches that each run `request.cycles` times before the next. Every
// rank must give the same seed.
std::vector<std::vector<ComparedCases*>> run_order(std::vector<ComparedCases>& comparisons,
                                                   const Request& request, std::uint32_t seed) {
  std::vector<std::vector<ComparedCases*>> order;
  for (ComparedCases& each : comparisons) {
    if (order.empty() || (request.cycles != 1 &&
                          !are_of_one_sweep(*order.back().back()->cases[0], *each.cases[0]))) {
      order.emplace_back();
    }
    order.back().insert(order.back().end(), request.repetitions, &each);
  }
  if (request.interleaves) {
    std::shuffle(order.front().begin(), order.front().end(), std::mt19937(seed));
  }
  return order;
}

class CaseListJob final : public Job {
 public:
  using Job::Job;

  int run() override {
    const Inputs inputs = read_inputs(request(), world());
    // Only the back end knows the library's algorithms. Otherwise a mistake in the cases is found
    // before the wait for its start.
    const bool starts_early = request().forces_library();
    if (starts_early) {
      start_backend(*inputs.partition);
    }
    list_cases([&] {
      return select_cases(request(), inputs, starts_early ? &backend().controls() : nullptr);
    });
    if (request().list_cases) {
      return reply(sum_of(list().cases, [](const Case& each) { return name_of(each) + "\n"; }));
    }
    open_result_files();
    if (!starts_early) {
      start_backend(*inputs.partition);
    }
    const std::optional<std::uint64_t> sweep_end = shorten_sweep(inputs);
    fit_cases_to_backend();
    if (request().dry_run) {
      return reply(dry_run_text(list().cases, describe(), backend(), group()));
    }
    if (request().tuning_folder) {
      return search_library();
    }
    start_measuring(sweep_end);
    measure_all();
    return finish();
  }

 private:
  int search_library() {
    const SizesToTune sizes = sizes_to_tune(list().cases, backend(), group());
    LibrarySpace space;
    std::optional<TuningFolder> folder;
    world().refuse_together([&] {
      require_untuned_environment();
      space = library_space(sizes, request(), backend(), list().notes);
      if (world().is_root()) {
        folder.emplace(*request().tuning_folder, request().program.name(), backend().controls());
      }
    });
    list().cases = with_tuned_twins(list().cases);
    progress_.total = 1;
    start_measuring(std::nullopt);
    LibraryOutcome outcome =
        tune_library(*runner_, backend(), list().cases, sizes.sizes, space, request().schedule);
    deliver(std::move(outcome.records));
    const auto problem = folder ? folder->deploy(outcome.tuning, request().command) : std::nullopt;
    if (problem) {
      print_error(*problem);
    }
    if (report() != nullptr) {
      report()->set_library_tuning(std::move(outcome.tuning));
    }
    const bool is_unsaved = world().any(problem.has_value());
    return std::max(finish(), is_unsaved ? int{kExitFailed} : int{kExitOk});
  }

  // Ends the sweep where memory does, if the request says so. Returns its new end, if it has one.
  std::optional<std::uint64_t> shorten_sweep(const Inputs& inputs) {
    if (!request().ends_sweep_at_free_memory) {
      return std::nullopt;
    }
    const Sweep& sweep = request().sweep.value();
    // A size needs room for an input, an output, and as much again for the library.
    const std::uint64_t most = free_for_each_rank(world(), backend()) / 3 / sweep.tensors;
    if (most < sweep.min_bytes || most >= sweep.max_bytes) {
      return std::nullopt;
    }
    list_cases([&] { return select_cases(request(), inputs, nullptr, most); });
    list().notes.push_back(fmt::format("the sweep ends at {} bytes, for lack of memory", most));
    return most;
  }

  void start_measuring(std::optional<std::uint64_t> sweep_end) {
    RunInfo info = describe();
    timeline().mark(configuration_json(info, list().cases));
    if (std::optional<NcclTestsSettings> settings = request().output.nccl_tests_table) {
      settings->reduced_max_bytes = sweep_end;
      start_report(std::move(info),
                   std::make_unique<NcclTestsTable>(*request().program.collective, *settings));
    } else {
      start_report(std::move(info),
                   std::make_unique<Table>(list().cases, backend().observes_library()));
    }
    runner_.emplace(backend(), group(), timeline(),
                    [this](const CaseRecord* record) { announce(record, repetition_, progress_); });
    runner_->keep_memory(std::move(list().sizes_to_keep));
  }

  void deliver(std::vector<CaseRecord> results, const std::optional<Search>& search = {}) {
    for (CaseRecord& result : results) {
      result.repetition = repetition_;
    }
    world().progress().enter("the writing of results");
    if (report() != nullptr) {
      report()->add(std::move(results), search);
    }
  }

  // Cases that are compared get the same amount of compute. If the user gave a time for it, so do
  // all the cases of the run.
  void calibrate(const std::vector<const Case*>& cases) {
    if (compute_slices_ == 0 || request().overlap_us == 0) {
      compute_slices_ = calibrate_compute(*runner_, cases, request().schedule);
    }
    for (const Case* const spec : cases) {
      list().cases[spec->number].load.compute_slices = compute_slices_;
    }
  }

  // Leaves only the finalists of a search, or all the candidates if it is exhaustive.
  void tune(ComparedCases& compared) {
    SearchOutcome outcome{.finalists = compared.cases};
    if (request().tuning == Tuning::search) {
      outcome = search_among(*runner_, compared.cases, request().schedule);
      deliver(std::move(outcome.failed));
    }
    compared.cases = std::move(outcome.finalists);
    compared.search = std::move(outcome.search);
    compared.search->orders_launches = backend().describe().orders_launches;
  }

  void measure(ComparedCases& compared) {
    repetition_ = compared.repetitions_done++;
    if (repetition_ == 0 && request().overlap_us) {
      calibrate(compared.cases);
    }
    if (repetition_ == 0 && request().tuning != Tuning::none) {
      tune(compared);
    }
    deliver(compare(*runner_, compared.cases, request().schedule,
                    compared.search ? kConfirmationRounds : kComparisonRounds),
            compared.search);
    ++progress_.number;
  }

  void measure_all() {
    std::vector<ComparedCases> comparisons(
        std::ranges::max_element(list().cases, {}, &Case::comparison)->comparison + 1);
    for (const Case& each : list().cases) {
      comparisons[each.comparison].cases.push_back(&each);
    }
    std::erase_if(comparisons, [](const ComparedCases& each) { return each.cases.empty(); });
    const std::uint32_t seed = world().value_on(0, std::random_device()());
    const std::uint64_t cycles = request().cycles;
    progress_.total = comparisons.size() * request().repetitions * cycles;
    for (const std::vector<ComparedCases*>& stretch : run_order(comparisons, request(), seed)) {
      for (std::uint64_t done = 0; done < cycles || cycles == 0; ++done) {
        for (ComparedCases* const each : stretch) {
          measure(*each);
        }
      }
    }
  }

  std::optional<Runner> runner_;
  std::size_t repetition_ = 0;
  Report::Count progress_{.number = 1};
  std::uint64_t compute_slices_ = 0;
};

}  // namespace

int benchmark_main(CollectiveId collective, int argc, const char* const* argv) {
  return run_job(Program::of(collective), {argv, argv + argc}, make_job<CaseListJob>);
}

int step_main(int argc, const char* const* argv) {
  return run_job(Program::step(), {argv, argv + argc}, make_job<CaseListJob>);
}

}  // namespace collbench
