#include "collbench/sources/logs/job_endings.hpp"

#include <algorithm>
#include <array>

namespace collbench {
namespace {

// Each has enough of a program's own wording that a person's remark on a crash does not match.
constexpr auto kDeaths = std::to_array<const char*>({
    // MPICH and the libraries made from it.
    "*bad termination of one of your *",
    "*your application terminated with *",
    "*abort([0-9-]*) on node *",
    "*called mpi_abort(*",
    "*fatal error in *mpi*: *",
    "*fatal error in internal_*: *",
    "* (signal [0-9]*)*",
    // Open MPI and UCX.
    "*mpi_abort was invoked *",
    "*[*] an error occurred in mpi_*",
    "*[*] process received signal [*]*",
    "*rank [0-9]* exited on signal [0-9]*",
    "*one or more processes exited with non-zero status*",
    "*segmentation fault (11)*",
    "*caught signal [0-9]* (*",
    // Slurm, and the launcher of Cray's systems.
    "task* [0-9]*: exited with exit code [0-9]*",
    "task* [0-9]*: segmentation fault",
    "task* [0-9]*: bus error",
    "task* [0-9]*: aborted",
    "task* [0-9]*: killed",
    "task* [0-9]*: terminated",
    "task* [0-9]*: out of memory",
    "*[*] * cancelled at [0-9]*",
    "rank [0-9]* died from signal [0-9]*",
    "rank [0-9]* exited with code [1-9]*",
    // Shells.
    "segmentation fault",
    "killed",
    "* (core dumped)*",
    "*line [0-9]*: [0-9]* segmentation fault *",
    "*line [0-9]*: [0-9]* killed *",
});

}  // namespace

bool reports_a_test_failure(const LogLine& line) {
  return line.has(" test nccl failure") || line.has(" test cuda failure") ||
         line.has(" test timeout");
}

bool reports_a_death(const LogLine& line) {
  return std::ranges::any_of(kDeaths, [&](const char* form) { return line.matches(form); });
}

}  // namespace collbench
