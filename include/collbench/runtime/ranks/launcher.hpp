#pragma once

// What the launcher says of this process in the environment. None of it needs MPI to be running.

#include <optional>
#include <string>

namespace collbench {

bool has_launcher();
// Whether this process is neither an MPI rank nor one of several tasks, and so may start ranks of
// its own. That includes a program run from the shell of `srun --pty`.
bool is_alone();

// Another MPI's launcher starts N jobs of one rank, each of which prints a plausible table. This
// returns the cause and the fix when the launcher's task count is not MPI's.
std::optional<std::string> launcher_mismatch(int mpi_ranks);

// Whether the launcher numbered this process 0, or did not number it.
bool is_first_task();
bool is_last_task();

// "rank 1 (host-2)".
std::string task_name();

// The descriptor on which MPICH's launcher takes PMI requests, if that started this process.
std::optional<int> hydra_connection();

// Whether this process's standard error ends up on a terminal. Launchers put a pipe in between.
bool errors_reach_a_terminal();

}  // namespace collbench
