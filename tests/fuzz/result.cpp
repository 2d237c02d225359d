// The bytes of a log or of a result file, through all that reads them.
#include <string>
#include <vector>

#include "collbench/results/result_json.hpp"
#include "collbench/sources/logs/import.hpp"
#include "collbench/sources/logs/log_file.hpp"
#include "collbench/sources/logs/nccl_tests_json.hpp"
#include "collbench/tools/analysis/compare.hpp"
#include "collbench/tools/analysis/predictor.hpp"
#include "collbench/tools/report/page.hpp"
#include "files.hpp"

namespace collbench::fuzz {
namespace {

void use_result(const Run& parsed) {
  const Run run = merge_repetitions(parsed);
  Run later = run;
  later.date.clear();
  for (CaseRecord& each : later.cases) {
    each.time_us *= 3;
  }
  std::vector<RunSet> sets;
  sets.emplace_back("old", std::vector{run});
  sets.emplace_back("new", std::vector{later});
  const RunChanges changes = compare_runs(sets[0], sets[1], {});
  require(changes.count(Verdict::faster) == 0, "thrice the time is not faster");
  const std::string page = report_page(sets, {});
  require(page.find("<script") == page.rfind("<script"), "text stays text");
  const Estimate estimate =
      Predictor(sets[0], {8, 1})
          .estimate({CollectiveId::allreduce, DType::float32, Reduction::sum, 0, 3000},
                    Placement::in_place);
  require(estimate.low_us <= estimate.time_us && estimate.time_us <= estimate.high_us,
          "a range holds its time");
}

}  // namespace
}  // namespace collbench::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace collbench;
  fuzz::run_or_refuse([&] {
    if (size > 0 && data[0] == '{' && !is_nccl_tests_json({data, size})) {
      return fuzz::use_result(parse_result({data, size}));
    }
    InputStream stream(fuzz::MemoryFile({data, size}).path(), {});
    const std::string text = result_text(import_log(read_log(stream), {.ranks = 2}));
    Run run;
    try {
      run = parse_result(text);
    } catch (const InputError&) {
      fuzz::require(false, "what import writes can be read");
    }
    fuzz::use_result(run);
  });
  return 0;
}
