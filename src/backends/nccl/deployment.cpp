// Hands a search's result to a job: as variables, or as a table for our tuner plugin.

#include <filesystem>
#include <fstream>

#include "collbench/backends/nccl/controls.hpp"
#include "collbench/backends/nccl/variables.hpp"
#include "collbench/backends/tuner/table.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

constexpr const char* kTunerVariable = "NCCL_TUNER_PLUGIN";

std::string plugin_bytes() {
  const auto path = std::filesystem::read_symlink("/proc/self/exe").parent_path() /
                    COLLBENCH_TO_LIBRARIES / tuner::kPluginFile;
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError("cannot read the tuner plugin {}; build or install collbench again",
                     quote(path.lexically_normal().string()));
  }
  return {std::istreambuf_iterator(file), {}};
}

// A count of 0 leaves the channels to NCCL, in NVIDIA's example tuner too.
std::string table_row(const LibraryRule& rule) {
  const LibraryChoice& choice = rule.choice;
  return fmt::format("{},{},{},{},{},{},{},{}\n", rule.kind.function, rule.min_bytes,
                     rule.max_bytes, choice.algorithm, choice.protocol,
                     choice.ctas.empty() ? "0" : choice.ctas, rule.kind.nodes, rule.kind.ranks);
}

// From NCCL 2.24 a value can name its collective, as in "allreduce:tree;allgather:ring". The user's
// own value comes first, and so still holds for the other collectives.
void add_variable(DeployedFiles& files, const char* variable, std::string LibraryChoice::*axis,
                  const LibraryRules& rules, bool has_prefixes) {
  std::vector<std::string> parts;
  for (const LibraryRule& rule : rules) {
    if (const std::string& value = rule.choice.*axis; !value.empty()) {
      add_once(parts, has_prefixes ? fmt::format("{}:{}", rule.kind.function, value) : value);
    }
  }
  if (parts.empty()) {
    return;
  }
  const std::string own = first_set_of({variable});
  const std::string list = joined(parts, has_prefixes ? ";" : ",");
  files.variables.push_back(has_prefixes && !own.empty() ? fmt::format("{};{}", own, list)
                                                         : fmt::format("{}={}", variable, list));
  if (!has_prefixes) {
    files.cautions.push_back(fmt::format(
        "before NCCL 2.24, {} holds for every collective, so time a job under it first", variable));
  }
}

}  // namespace

void NcclControls::require_deployable() const {
  plugin_bytes();
  if (first_set_of({kTunerVariable}).find("collbench") != std::string::npos) {
    throw InputError("an earlier table would pass for NCCL's defaults; unset {}", kTunerVariable);
  }
}

DeployedFiles NcclControls::deploy(const Deployment& deployment, const std::string& folder) const {
  const LibraryRules& rules = deployment.rules;
  DeployedFiles files;
  files.others.emplace_back(
      tuner::kTableFile,
      "# collective,min_bytes,max_bytes,algorithm,protocol,channels,nodes,ranks\n" +
          (deployment.is_by_size ? sum_of(rules, table_row)
                                 : "# No choice depends on the size.\n"));
  if (std::ranges::any_of(rules, [](auto& rule) { return rule.choice.protocol == "ll128"; })) {
    files.cautions.emplace_back(
        deployment.is_by_size
            ? "where NCCL deems LL128 unsafe it ignores those rows; a run under env.sh shows that"
            : "NCCL_PROTO forces LL128 even where NCCL deems it unsafe, and corruption can be too "
              "rare for these checks; deploy it only if NCCL itself chooses ll128 at some size "
              "here");
  }
  if (deployment.is_by_size) {
    // With its own copy, the folder is all that a job's container needs.
    files.others.emplace_back(tuner::kPluginFile, plugin_bytes());
    files.variables = {fmt::format("{}={}/{}", kTunerVariable, folder, tuner::kPluginFile),
                       fmt::format("{}={}/{}", tuner::kTableVariable, folder, tuner::kTableFile)};
    const std::string other = first_set_of({kTunerVariable});
    files.cautions.push_back(fmt::format(
        "the plugin displaces {}, also for the sizes without a row; time a job under env.sh first",
        other.empty() ? "any tuner that comes with the network plugin" : other));
    return files;
  }
  add_variable(files, "NCCL_ALGO", &LibraryChoice::algorithm, rules, !nccl_.is_before(24));
  add_variable(files, "NCCL_PROTO", &LibraryChoice::protocol, rules, !nccl_.is_before(24));
  if (!rules.empty() && !rules.front().choice.ctas.empty()) {
    for (const char* variable : {"NCCL_MIN_CTAS", "NCCL_MAX_CTAS"}) {
      files.variables.push_back(fmt::format("{}={}", variable, rules.front().choice.ctas));
    }
  }
  return files;
}

}  // namespace collbench
