// The bytes of a file for --trace.
#include <algorithm>
#include "collbench/base/json.hpp"
#include "collbench/sources/steps/step_file.hpp"
#include "collbench/sources/traces/replay.hpp"
#include "collbench/tools/diagnosis/diagnosis.hpp"
#include "files.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace collbench;
  fuzz::run_or_refuse([&] {
    // With two parts, the file is the traces of two ranks.
    const std::string_view text(data, size);
    const std::size_t middle = std::min(text.find("\n\f"), size);
    const fuzz::MemoryFile first(text.substr(0, middle));
    const fuzz::MemoryFile second(text.substr(std::min(middle + 2, size)));
    std::vector<std::string> paths{first.path(), second.path()};
    paths.resize(middle < size ? 2 : 1);
    const int ranks = middle < size ? 2 : 3;
    const TracedJob job = read_job(paths, {.wants_activity = true});
    std::vector<std::string> notes;
    if (job.is_step_file()) {
      const TrainingStep step = read_step("step.json", std::string(text), ranks, notes);
      fuzz::require(!step.transfers.empty(), "a step has calls");
      return;
    }
    fuzz::run_or_refuse([&] {
      const Diagnosis diagnosis = diagnose(job, nullptr);
      fuzz::require(!diagnosis.findings.empty(), "a diagnosis has a finding");
      fuzz::require(!diagnosis_text(diagnosis).empty(), "a diagnosis can be printed");
      parse_json(diagnosis_json(diagnosis));
    });
    const StepFile file = unpack_calls(pack_calls(replay_of(job, ranks, notes)));
    std::ranges::for_each(notes, fuzz::require_readable);
    try {
      for (const Operation& call : match_calls(file).calls()) {
        fuzz::require(call.root >= 0 && call.root < ranks, "a root is a rank");
      }
    } catch (const InputError&) {
      fuzz::require(false, "a replay's calls match, and cannot deadlock");
    }
  });
  return 0;
}
