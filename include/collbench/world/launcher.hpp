#pragma once

#include <optional>
#include <string>

namespace collbench {

// Another MPI's launcher starts N jobs of one rank, each of which prints a plausible table. This
// returns the cause and the fix when the launcher's task count is not MPI's.
std::optional<std::string> launcher_mismatch(int mpi_ranks);

// Whether the launcher numbered this process 0, or did not number it.
bool is_first_task();

// Whether this process's standard error ends up on a terminal. Launchers put a pipe in between.
bool errors_reach_a_terminal();

}  // namespace collbench
