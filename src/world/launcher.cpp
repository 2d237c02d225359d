#include "collbench/world/launcher.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "collbench/workload/text.hpp"
#include "collbench/world/communicator.hpp"
#include "collbench/world/proc.hpp"

namespace collbench {
namespace {

struct LauncherVariables {
  const char* tasks;
  const char* task;
};

// Innermost first: mpirun starts its helpers through srun, whose count is then of hosts.
constexpr std::array kLaunchers{
    LauncherVariables{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    LauncherVariables{"PMI_SIZE", "PMI_RANK"},
    LauncherVariables{"MPI_LOCALNRANKS", "MPI_LOCALRANKID"},
    LauncherVariables{"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
};

std::optional<std::uint64_t> number_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value == nullptr ? std::nullopt : parse_digits(value);
}

const LauncherVariables* find_launcher() {
  const auto* found = std::ranges::find_if(
      kLaunchers, [](const LauncherVariables& each) { return number_in(each.tasks).has_value(); });
  return found == kLaunchers.end() ? nullptr : found;
}

bool is_launcher(std::string_view program) {
  return program.starts_with("mpirun") || program.starts_with("mpiexec") || program == "orterun" ||
         program == "prterun";
}

}  // namespace

std::optional<std::string> launcher_mismatch(int mpi_ranks) {
  const LauncherVariables* const launcher = find_launcher();
  const std::uint64_t tasks = launcher == nullptr ? 1 : number_in(launcher->tasks).value_or(1);
  // With more than one rank, the launcher and the library evidently understand each other.
  if (mpi_ranks > 1 || tasks <= 1) {
    return std::nullopt;
  }
  return fmt::format(
      "the launcher started {} tasks ({}), but MPI sees one rank in each; use the launcher that "
      "belongs to {}, which this program is built with (mpirun.mpich or mpirun.openmpi on Debian "
      "and Ubuntu; srun needs a matching --mpi=)",
      tasks, launcher->tasks, mpi_library_version());
}

bool is_first_task() {
  const LauncherVariables* const launcher = find_launcher();
  return launcher == nullptr || number_in(launcher->task).value_or(0) == 0;
}

bool errors_reach_a_terminal() {
  if (isatty(STDERR_FILENO) != 0) {
    return true;
  }
  // Room for the launcher's proxy and for wrappers such as numactl or nsys.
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
