// nccl_tuner.conf, the CSV form of NCCL's example tuner. This module runs inside people's training
// jobs, so it uses nothing but the C library, and no exception.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>

namespace collbench::tuner {

inline constexpr const char* kTableVariable = "NCCL_TUNER_CONFIG_FILE";
inline constexpr const char* kTableFile = "nccl_tuner.conf";
inline constexpr const char* kPluginFile = "libnccl-tuner-collbench.so";

// Each in the order of NCCL's numbers.
inline constexpr auto kFunctions = std::to_array<std::string_view>(
    {"broadcast", "reduce", "allgather", "reducescatter", "allreduce"});
inline constexpr auto kAlgorithms = std::to_array<std::string_view>(
    {"tree", "ring", "collnet_direct", "collnet_chain", "nvls", "nvls_tree", "pat"});
inline constexpr auto kProtocols = std::to_array<std::string_view>({"ll", "ll128", "simple"});

inline constexpr int kMostChannels = 64;
inline constexpr std::int64_t kAny = -1;

struct Row {
  int function = 0;
  std::uint64_t min_bytes = 0;
  std::uint64_t max_bytes = 0;
  int algorithm = 0;
  int protocol = 0;
  std::int64_t channels = kAny;  // 0 also leaves them to NCCL.
  std::int64_t nodes = kAny;
  std::int64_t ranks = kAny;
  std::int64_t pipelined_calls = kAny;
  std::int64_t is_registered = kAny;
};

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};
template <typename Item>
using Allocation = std::unique_ptr<Item, Free>;

// A file with any fault has no rows, since the others could then match calls not meant for them.
struct Table {
  Allocation<Row> memory;
  std::span<const Row> rows;
  const char* fault = nullptr;
  std::size_t faulty_line = 0;  // 0 if the fault is not in a line.
};

Table parse_table(std::string_view text);
Table read_table(const char* path);

}  // namespace collbench::tuner
