#include "scenario.hpp"

#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "collbench/base/text.hpp"

namespace gpu_double {
namespace {

using collbench::split;

int number(std::string_view text) {
  return std::stoi(std::string(text));
}

}  // namespace

std::string_view variable(const char* name, std::string_view fallback) {
  const char* const value = std::getenv(name);
  return value == nullptr ? fallback : value;
}

int setting(const char* name, int fallback) {
  return number(variable(name, std::to_string(fallback)));
}

int world_rank() {
  int rank = 0;
  int has_started = 0;  // It has not for --version.
  PMPI_Initialized(&has_started);
  if (has_started != 0) {
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  }
  return rank;
}

int start_error() {
  const auto error = split(variable("DOUBLE_START_ERROR", "0:0"), ':');
  return number(error.front()) == world_rank() ? number(error.at(1)) : 0;
}

std::vector<int> visible_gpus() {
  const auto ranks = split(variable("DOUBLE_GPUS", "0,1,2,3,4,5,6,7"), ';');
  std::vector<int> gpus;
  const std::size_t own = std::min(static_cast<std::size_t>(world_rank()), ranks.size() - 1);
  for (const std::string_view gpu : split(ranks[own], ',')) {
    if (!gpu.empty()) {
      gpus.push_back(number(gpu));
    }
  }
  return gpus;
}

bool side_streams_first() {
  const std::string_view order = variable("DOUBLE_ORDER", "awaited");
  require(order == "awaited" || order == "side-first", "DOUBLE_ORDER is awaited or side-first");
  return order == "side-first";
}

int nccl_version() {
  return setting("DOUBLE_NCCL_VERSION", 22809);
}

int driver_version() {
  return setting("DOUBLE_DRIVER", 13000);
}

int gpu_architecture() {
  return setting("DOUBLE_ARCH", 90);
}

std::size_t gpu_memory_bytes() {
  return static_cast<std::size_t>(setting("DOUBLE_MEMORY_MIB", 2048)) << 20U;
}

std::size_t taken_memory_bytes() {
  return static_cast<std::size_t>(setting("DOUBLE_TAKEN_MIB")) << 20U;
}

bool fault_strikes(std::string_view kind) {
  static int chances = 0;
  const auto fault = split(variable("DOUBLE_FAULT", ""), ':');
  return fault.front() == kind && number(fault.at(1)) == world_rank() &&
         ++chances == number(fault.at(2));
}

void trace(const std::string& event) {
  if (setting("DOUBLE_TRACE") != 0 && world_rank() == 0) {
    std::fprintf(stderr, "double: %s\n", event.c_str());
  }
}

void violation(const std::string& what) {
  std::fprintf(stderr, "double: violation: %s\n", what.c_str());
  std::fflush(nullptr);
  std::_Exit(3);
}

}  // namespace gpu_double
