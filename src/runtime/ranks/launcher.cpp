#include "collbench/runtime/ranks/launcher.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <filesystem>

#include "collbench/base/text.hpp"
#include "collbench/runtime/host/proc.hpp"
#include "collbench/runtime/ranks/communicator.hpp"

namespace collbench {
namespace {

struct LauncherVariables {
  const char* tasks;
  const char* task;
  bool counts_all = true;  // If not, MPI may rightly have more ranks than this launcher's count.
  bool starts_mpi = true;  // Slurm numbers its tasks even where it starts no MPI job.
};

// The innermost launcher comes first. mpirun starts its helpers through srun, whose count is then
// one of hosts and not of ranks.
constexpr std::array kLaunchers{
    LauncherVariables{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    LauncherVariables{"PMI_SIZE", "PMI_RANK"},
    LauncherVariables{"MPI_LOCALNRANKS", "MPI_LOCALRANKID", false},
    LauncherVariables{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", false, false},
};

std::optional<std::uint64_t> number_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? std::nullopt : parse_digits(value);
}

struct Task {
  std::uint64_t number = 0;
  std::uint64_t count = 1;
  LauncherVariables launcher{.starts_mpi = false};
};

// PMIX_RANK alone does not prove an MPI launcher: Open MPI sets it in a process that runs alone.
Task this_task() {
  for (const LauncherVariables& launcher : kLaunchers) {
    if (const auto count = number_in(launcher.tasks)) {
      return {number_in(launcher.task).value_or(0), *count, launcher};
    }
  }
  return {number_in("PMIX_RANK").value_or(0)};
}

// torchrun gives its processes these two variables, but starts no MPI job.
std::uint64_t torchrun_tasks() {
  return number_in("RANK") ? number_in("WORLD_SIZE").value_or(1) : 1;
}

bool is_launcher(std::string_view program) {
  return program.starts_with("mpirun") || program.starts_with("mpiexec") || program == "orterun" ||
         program == "prterun";
}

}  // namespace

bool has_launcher() {
  return this_task().launcher.tasks != nullptr || std::getenv("PMIX_RANK") != nullptr;
}

bool is_alone() {
  return !this_task().launcher.starts_mpi && !number_in("PMIX_RANK") && this_task().count <= 1 &&
         torchrun_tasks() <= 1;
}

std::optional<std::string> launcher_mismatch(int mpi_ranks) {
  const auto [number, tasks, launcher] = this_task();
  const auto ranks = static_cast<std::uint64_t>(mpi_ranks);
  // torchrun's processes inherit the variables of a lone task that has started it.
  const bool has_other_launcher =
      launcher.starts_mpi && std::getenv("TORCHELASTIC_RUN_ID") == nullptr;
  if (ranks == 1 && tasks <= 1 && torchrun_tasks() > 1 && !has_other_launcher) {
    return fmt::format(
        "RANK and WORLD_SIZE={0} are set, as by torchrun, but MPI sees one rank in each process; "
        "use mpirun -np {0} or srun instead, or unset WORLD_SIZE to run on this host alone",
        torchrun_tasks());
  }
  // A lone task may be a script that starts the real launcher.
  if (tasks <= 1 || tasks == ranks || (tasks < ranks && !launcher.counts_all)) {
    return std::nullopt;
  }
  if (ranks == 1 && !number_in("OMPI_COMM_WORLD_SIZE") && number_in("MPI_LOCALNRANKS") &&
      mpi_library_version().starts_with("MPICH")) {
    return fmt::format(
        "MPICH's own launcher started {} tasks, but MPI sees one rank in each; Ubuntu 24.04's "
        "MPICH package has that fault (pmodels/mpich issue 7064), so build with Open MPI, as "
        "scripts/setup and scripts/build do there, or with another MPICH",
        tasks);
  }
  return fmt::format(
      "the launcher started {} tasks ({}), but MPI sees {}; use the launcher that "
      "belongs to {}, which this program is built with (mpirun.mpich or mpirun.openmpi on Debian "
      "and Ubuntu; srun needs a matching --mpi=)",
      tasks, launcher.tasks, ranks == 1 ? "one rank in each" : count_of(ranks, "rank"),
      mpi_library_version());
}

bool is_first_task() {
  return this_task().number == 0;
}

bool is_last_task() {
  return this_task().number + 1 == this_task().count;
}

std::string task_name() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format("rank {} ({})", this_task().number, host.data());
}

std::optional<int> hydra_connection() {
  // Slurm sets PMI_FD too, but for another protocol.
  const auto descriptor = number_in("PMI_FD");
  struct stat status {};
  return descriptor && number_in("MPI_LOCALNRANKS") &&
                 fstat(static_cast<int>(*descriptor), &status) == 0 && S_ISSOCK(status.st_mode)
             ? std::optional(static_cast<int>(*descriptor))
             : std::nullopt;
}

bool errors_reach_a_terminal() {
  if (isatty(STDERR_FILENO) != 0) {
    return true;
  }
  // The launcher's proxy and wrappers such as numactl or nsys may stand between it and this
  // process.
  constexpr int kGenerations = 6;
  std::string process = "self";
  for (int generation = 0; generation < kGenerations; ++generation) {
    const std::string folder = "/proc/" + process;
    std::error_code unreadable;
    const std::string target = std::filesystem::read_symlink(folder + "/fd/2", unreadable).string();
    if (is_launcher(proc_field(folder + "/status", "Name").value_or(""))) {
      return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
    }
    if (!target.starts_with("pipe:") && !target.starts_with("socket:")) {
      return false;
    }
    process = proc_field(folder + "/status", "PPid").value_or("");
  }
  return false;
}

}  // namespace collbench
