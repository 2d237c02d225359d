// Loads a tuner and a profiler as NCCL does: once for the process, by the newest interface that
// both the plugin and DOUBLE_NCCL_VERSION have. Each starts as null if there is no plugin.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "../tools/tuner_client.hpp"

namespace gpu_double {

struct CollectiveEvent {
  std::uint64_t sequence_number;
  const char* function;
  const void* send;
  void* receive;
  std::size_t count;
  int root;
  const char* type;
  std::uint8_t channels;
  std::uint8_t warps;
  const char* algorithm;
  const char* protocol;
};

std::unique_ptr<collbench::TunerClient> start_tuner(int ranks, int nodes);

void* start_profiler(int ranks, int rank, int nodes);
void report_collective(void* context, const CollectiveEvent& event);
void finish_profiler(void* context);

}  // namespace gpu_double
