#pragma once

// Google Benchmark's reporters, fed with finished rows. Its runner is not used: it picks
// iteration counts from each process's own time, which deadlocks under MPI.

#include <cstddef>
#include <span>
#include <string>

#include "collbench/results/rows.hpp"

namespace collbench {

// A JSON document with the `context` of this machine at this moment, and no rows.
std::string machine_context_json();

// A JSON document with these rows as `benchmarks`.
std::string rows_as_json(std::span<const Row> rows, std::size_t repetitions);

std::string rows_as_csv(std::span<const Row> rows, std::size_t repetitions);

}  // namespace collbench
