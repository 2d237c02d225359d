#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "collbench/measure/case.hpp"
#include "collbench/plan/strategy.hpp"
#include "collbench/results/result.hpp"
#include "collbench/workload/layout.hpp"

namespace collbench {

enum class BackendChoice : std::uint8_t { automatic, nccl, mpi };
enum class Format : std::uint8_t { console, json, csv };

struct OutputOptions {
  Format format = Format::console;
  std::string file;
  Format file_format = Format::json;
  std::optional<bool> progress;  // If empty: only on a terminal.
};

struct Options {
  CollectiveId collective = CollectiveId::allgather;
  std::vector<LayoutSpec> layouts;
  std::vector<DType> dtypes{DType::float16};
  std::vector<Strategy> strategies{kGrouped};
  std::vector<Placement> placements{Placement::in_place};
  std::size_t streams = 1;
  bool graph = false;
  Allocation allocation = Allocation::once;

  BackendChoice backend = BackendChoice::automatic;
  bool share_gpu = false;
  Schedule schedule;
  std::size_t repetitions = 1;
  std::string filter;
  bool list_cases = false;

  OutputOptions output;
  KeyValues context;
  std::string reply;  // To --help or --version: print this and run nothing.
};

// `arguments` excludes the program's name. Throws InputError.
Options parse_command_line(CollectiveId collective, const std::vector<std::string>& arguments);

}  // namespace collbench
