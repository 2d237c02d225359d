#include "collbench/app/jobs/own_launch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <regex>

#include "collbench/app/cases/inputs.hpp"
#include "collbench/base/cli/version.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr const char* kOwnLauncherVariable = "COLLBENCH_OWN_LAUNCHER";

// These variables tell a launcher of a batch job's other hosts, and it would spread the ranks over
// them.
void forget_other_hosts() {
  const std::regex names_hosts(
      "(SLURM_|PBS_|LSB_|PE_HOSTFILE|HYDRA_HOST_FILE|HYDRA_BOOTSTRAP|I_MPI_HYDRA_HOST_FILE|"
      "OMPI_MCA_orte_default_hostfile|PRTE_MCA_prte_default_hostfile).*");
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    names.emplace_back(split(*entry, '=').front());
  }
  for (const std::string& name : names) {
    if (std::regex_match(name, names_hosts)) {
      unsetenv(name.c_str());
    }
  }
}

// Open MPI otherwise refuses root, and more ranks than cores, and binds ranks with no regard for
// their GPUs. These are variables and not flags, which another MPI's launcher would refuse.
void relax_open_mpi() {
  for (const auto& setting : {std::pair{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                              {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                              {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
                              {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
                              {"OMPI_MCA_hwloc_base_binding_policy", "none"},
                              {"PRTE_MCA_hwloc_default_binding_policy", "none"}}) {
    setenv(setting.first, setting.second, 0);
  }
}

std::string line_with_launcher(std::uint64_t ranks, const std::vector<std::string>& command) {
  const std::regex with_its_value("(-[gt]|--ngpus=|--nthreads=)[0-9]+");
  std::vector<std::string> kept;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const std::string& word = command[at];
    if (word == "-g" || word == "-t" || word == "--ngpus" || word == "--nthreads") {
      ++at;
    } else if (!std::regex_match(word, with_its_value)) {
      kept.push_back(word);
    }
  }
  return fmt::format("mpirun -np {} {}", ranks, shell_join(kept));
}

}  // namespace

std::string start_own_ranks(const Request& request) {
  const std::vector<std::string>& command = request.command;
  const std::uint64_t ranks = request.ranks_to_start;
  // A launcher drains standard input, which may be the rest of the script that has called us.
  if (std::ranges::count(input_files(request), "/dev/stdin") == 0 &&
      std::freopen("/dev/null", "r", stdin) == nullptr) {
    return fmt::format("cannot open /dev/null: {}", std::strerror(errno));
  }
  std::vector<std::string> words{std::string(build_facts().launcher), "-n", std::to_string(ranks)};
  append(words, command);
  std::vector<char*> arguments = mapped(words, [](std::string& word) { return word.data(); });
  arguments.push_back(nullptr);
  forget_other_hosts();
  relax_open_mpi();
  setenv(kOwnLauncherVariable, arguments.front(), 1);
  execvp(arguments.front(), arguments.data());
  return fmt::format(
      "-g needs the launcher that the build found, and {} cannot be run: {}; start the ranks "
      "yourself: {}",
      quote(words.front()), std::strerror(errno), line_with_launcher(ranks, command));
}

std::optional<std::string> own_launcher() {
  const char* const launcher = std::getenv(kOwnLauncherVariable);
  return launcher == nullptr ? std::nullopt : std::optional(launcher);
}

void require_one_gpu_each(const Request& request, int job_ranks) {
  const std::uint64_t gpus = request.ranks_to_start;
  const auto ranks = static_cast<std::uint64_t>(job_ranks);
  if (gpus > 1 && !(own_launcher() && ranks == gpus)) {
    throw InputError(
        "under a launcher -g and -t must be 1, since each rank drives one GPU; start {} times as "
        "many ranks: {}",
        gpus, line_with_launcher(gpus * ranks, request.command));
  }
}

}  // namespace collbench
