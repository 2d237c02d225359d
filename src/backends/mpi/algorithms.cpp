#include "collbench/backends/mpi/algorithms.hpp"

#include <cctype>
#include <cstdlib>
#include <set>

#include "collbench/backends/mpi/calls.hpp"
#include "collbench/backends/mpi/lane.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// "MPIR_CVAR_IALLREDUCE_INTRA_ALGORITHM" for "iallreduce".
std::string variable_of(std::string function, std::string_view topic = "INTRA_ALGORITHM") {
  std::ranges::transform(function, function.begin(), [](char each) { return std::toupper(each); });
  return fmt::format("MPIR_CVAR_{}_{}", function, topic);
}

std::string function_of(const Operation& operation) {
  const std::string name = lower_case(mpi_call_name(operation).substr(std::size("MPI")));
  return name == "sendrecv" ? "" : name;
}

// Cray's and Intel's libraries descend from MPICH, but choose their algorithms by other means.
bool is_mpich4() {
  return kHasMpi4 && mpi_library_version().starts_with("MPICH");
}

bool is_withheld(const std::string& function, const std::string& algorithm) {
  const bool passes_the_choice_on = algorithm.ends_with("auto") || algorithm == "nb";
  // It calls the collective again on some of the ranks, where MPICH may refuse it and so leave the
  // others waiting.
  const bool nests = algorithm.ends_with("smp");
  const bool aborts_on_uneven_shards =
      function == "reduce_scatter" &&
      (algorithm.ends_with("noncommutative") || algorithm.ends_with("pairwise"));
  // These broadcasts give wrong data, or crash, for most roots other than 0.
  const bool is_faulty = algorithm.starts_with("tsp_scatterv_");
  return passes_the_choice_on || nests || aborts_on_uneven_shards || is_faulty;
}

}  // namespace

LibraryCall MpiControls::kind_of(const Operation& operation) const {
  return {function_of(operation), operation.group_size(group_.partition().group_size()),
          group_.nodes_of(operation.group.get())};
}

const std::vector<std::string>& MpiControls::names_of(const std::string& variable) const {
  const auto [entry, is_new] = names_.try_emplace(variable);
  if (is_new && is_mpich4() && ControlVariable::exists(variable)) {
    entry->second = algorithm_names(ControlVariable(variable).description());
  }
  return entry->second;
}

LibraryOffer MpiControls::offer(const std::string& function) const {
  LibraryOffer offer;
  AxisOffer& algorithms = offer.axes.front();
  for (const std::string& variable : {variable_of(function), variable_of("i" + function)}) {
    append(algorithms.values, names_of(variable));
    if (const char* const value = std::getenv(variable.c_str())) {
      algorithms.set_by = fmt::format("{}={}", variable, value);
    }
  }
  std::erase_if(algorithms.values, [&](const auto& name) { return is_withheld(function, name); });
  offer.safe_for_a_job = algorithms.values;
  if (function == "gather") {
    std::erase(offer.safe_for_a_job, "tsp_tree");  // On one rank it leaves the output unwritten.
  }
  return offer;
}

std::optional<MpiControls::Setting> MpiControls::find_setting(const std::string& variable,
                                                              const std::string& name) const {
  const std::vector<std::string>& names = names_of(variable);
  const auto found = std::ranges::find(names, name);
  return found == names.end()
             ? std::nullopt
             : std::optional(Setting{variable, name, static_cast<int>(found - names.begin())});
}

// A blocking algorithm X has the non-blocking twin sched_X, if any. A non-blocking one serves
// blocking calls too, by way of "nb".
std::vector<MpiControls::Setting> MpiControls::settings_for(const std::string& function,
                                                            const std::string& algorithm) const {
  const auto blocking = find_setting(variable_of(function), algorithm);
  std::vector<Setting> settings = present_in(std::array{
      blocking ? blocking : find_setting(variable_of(function), "nb"),
      find_setting(variable_of("i" + function), blocking ? "sched_" + algorithm : algorithm)});
  // The device layer would otherwise split the call by hosts, and use the algorithm for one part.
  for (const std::string& form : {function, "i" + function}) {
    settings.push_back({variable_of(form, "DEVICE_COLLECTIVE"), "0", 0});
  }
  return settings;
}

std::vector<MpiControls::Setting> MpiControls::settings_for(const Plan& plan) const {
  std::vector<Setting> settings;
  std::set<std::string> functions{""};
  for (const Action& action : plan.actions) {
    for (const Call& call : action.calls()) {
      if (const std::string function = function_of(call.operation);
          functions.insert(function).second) {
        const std::string algorithm = choice_for(plan.library, {function}, 0).algorithm;
        append(settings,
               algorithm.empty() ? std::vector<Setting>() : settings_for(function, algorithm));
      }
    }
  }
  return settings;
}

std::optional<std::string> MpiControls::why_unsupported(const Plan& plan) const {
  for (const LibraryRule& rule : plan.library) {
    if (!rule.choice.protocol.empty() || !rule.choice.ctas.empty()) {
      return "--proto and --ctas are NCCL's; drop them, or run on GPUs";
    }
  }
  if (!is_mpich4()) {
    return fmt::format("--algo needs NCCL, or MPICH 4 or newer, and this is {}",
                       mpi_library_version());
  }
  if (plan.recorded) {
    return "several of MPICH's algorithms cannot be replayed; drop --graph or --algo";
  }
  bool forces = false;
  for (const Action& action : plan.actions) {
    for (const Call& call : action.calls()) {
      const std::string function = function_of(call.operation);
      const std::string algorithm = choice_for(plan.library, {function}, 0).algorithm;
      if (function.empty() || algorithm.empty()) {
        continue;
      }
      forces = true;
      if (const auto offered = offer(function).axes.front().values;
          std::ranges::count(offered, algorithm) == 0) {
        return fmt::format("{} has no algorithm {} here; use one of: {}",
                           mpi_call_name(call.operation), quote(algorithm), joined(offered));
      }
      const std::string nonblocking = variable_of("i" + function);
      if (!runs_blocking(action.calls(), plan, group_.oversubscribed()) &&
          !find_setting(nonblocking, algorithm) &&
          !find_setting(nonblocking, "sched_" + algorithm)) {
        return fmt::format("these calls do not block, and MPICH's {} only blocks", algorithm);
      }
    }
  }
  return forces || plan.actions.empty()
             ? std::nullopt
             : std::optional<std::string>("sends and receives have no algorithm; drop --algo");
}

DeployedFiles MpiControls::deploy(const Deployment& deployment,
                                  const std::string& /*folder*/) const {
  DeployedFiles files;
  for (const LibraryRule& rule : deployment.rules) {
    for (const Setting& setting : settings_for(rule.kind.function, rule.choice.algorithm)) {
      files.variables.push_back(fmt::format("{}={}", setting.variable, setting.text));
    }
  }
  return files;
}

ForcedAlgorithms::ForcedAlgorithms(const Plan& plan, const MpiControls& controls) {
  if (plan.library.empty()) {
    return;
  }
  for (const MpiControls::Setting& setting : controls.settings_for(plan)) {
    changes_.emplace_back(setting.variable, setting.value);
  }
  // By default MPICH silently runs another algorithm where the forced one does not suit the call.
  constexpr int kReportAnError = 0;
  changes_.emplace_back("MPIR_CVAR_COLLECTIVE_FALLBACK", kReportAnError);
}

void ForcedAlgorithms::apply() const {
  std::ranges::for_each(changes_, [](const Change& each) { each.variable.write(each.forced); });
}

void ForcedAlgorithms::restore() const {
  std::ranges::for_each(changes_, [](const Change& each) { each.variable.write(each.usual); });
}

}  // namespace collbench
