// nccl_tuner.conf, through each version of the plugin's interface.

#include <cstdlib>

#include "../tools/tuner_client.hpp"
#include "collbench/backends/tuner/table.hpp"
#include "files.hpp"

// NOLINTBEGIN(readability-identifier-naming): NCCL's and libFuzzer's names.
extern "C" void* const ncclTunerPlugin_v3[];  // NOLINT(modernize-avoid-c-arrays)
extern "C" void* const ncclTunerPlugin_v4[];  // NOLINT(modernize-avoid-c-arrays)
extern "C" void* const ncclTunerPlugin_v5[];  // NOLINT(modernize-avoid-c-arrays)
extern "C" void* const ncclTunerPlugin_v6[];  // NOLINT(modernize-avoid-c-arrays)

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace collbench;
  const tuner::Table table = tuner::parse_table({data, size});
  fuzz::require(table.fault == nullptr || table.rows.empty(), "a faulty file has no rows");
  const fuzz::MemoryFile file({data, size});
  setenv(tuner::kTableVariable, file.path().c_str(), 1);
  std::vector<tuner::Row> calls{{.function = 4, .min_bytes = size}};
  append(calls, table.rows.first(std::min<std::size_t>(table.rows.size(), 8)));
  int version = 3;
  for (void* const* const plugin :
       {ncclTunerPlugin_v3, ncclTunerPlugin_v4, ncclTunerPlugin_v5, ncclTunerPlugin_v6}) {
    const TunerClient client(plugin, version++, 8, 1);
    for (const tuner::Row& call : calls) {
      // NCCL 2.22 has one algorithm fewer.
      std::vector<float> before((6 + size % 2) * 3, 5);
      before[size % before.size()] = -1;
      std::vector<float> costs = before;
      const int channels = client.ask(call.function, call.min_bytes, costs);
      const auto forced = std::ranges::count(costs, 0);
      fuzz::require(forced <= (table.rows.empty() ? 0 : 1), "at most one pair is forced");
      fuzz::require(costs[size % costs.size()] == -1, "a pair that cannot run stays ruled out");
      fuzz::require(
          forced == 1 ? channels >= 0 && channels <= 64 : channels == 0 && costs == before,
          "without a row nothing changes, and with one the channels are valid");
    }
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
