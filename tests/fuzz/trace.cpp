// The bytes of a file for --trace.
#include <algorithm>
#include "collbench/sources/steps/step_file.hpp"
#include "collbench/sources/traces/replay.hpp"
#include "files.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace collbench;
  fuzz::run_or_refuse([&] {
    constexpr int kRanks = 3;
    Trace trace = read_trace({fuzz::MemoryFile({data, size}).path()});
    if (trace.is_step_file) {
      const TrainingStep step = read_step("step.json", {data, size}, kRanks, trace.notes);
      fuzz::require(!step.transfers.empty(), "a step has calls");
      return;
    }
    fit_to_ranks(trace, kRanks);
    std::ranges::for_each(trace.notes, fuzz::require_readable);
    const std::vector<Operation> calls = replay_of(trace.operations).calls();
    fuzz::require(!calls.empty() && calls.size() == trace.operations.size(), "all is replayed");
    for (const Operation& call : calls) {
      fuzz::require(call.root >= 0 && call.root < kRanks, "a root is a rank");
    }
    fuzz::require(message_bytes(calls, kRanks) <= kMaxLayoutBytes, "bytes are within the limit");
  });
  return 0;
}
