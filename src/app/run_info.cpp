#include "collbench/app/run_info.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "collbench/app/jobs/own_launch.hpp"
#include "collbench/app/setup_warnings.hpp"
#include "collbench/base/cli/version.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/tuning_variables.hpp"

namespace collbench {
namespace {

std::string timing_of(const Request& request, const BackendInfo& backend) {
  const Pacing& pacing = request.pacing;
  if (pacing.method == TimingMethod::isolated) {
    return fmt::format("one {}{}{} after a barrier, by {}; slowest rank, median of repeats{}",
                       request.timed_unit,
                       request.allocation == Allocation::once ? "" : " and its allocation",
                       request.overlap_us ? " and its compute" : "", backend.clock,
                       request.overlap_us ? "; bandwidths are without the compute" : "");
  }
  return fmt::format(
      "{}: a share of {} batches {}, by {}; {}", name_of(pacing.method), pacing.depth,
      pacing.blocking == Blocking::none ? "back to back" : "one by one", backend.clock,
      pacing.method == TimingMethod::pipelined
          ? "slowest rank, median of repeats"
          : fmt::format("{} of the ranks, once", name_of(pacing.across)));
}

std::vector<std::string> notes_on(const Request& request, const ChosenBackend& chosen,
                                  const BackendInfo& backend, const Group& group) {
  std::vector<std::string> notes = chosen.notes;
  append(notes, backend.notes);
  if (const auto launcher = own_launcher()) {
    notes.push_back(fmt::format("-g started {} through {}, each a process of its own",
                                count_of(group.world().size(), "rank"), *launcher));
  }
  if (backend.name.ends_with("-simulated")) {
    notes.emplace_back("this is the test double: its times are not measurements");
  }
  if (group.partition().group_size() == 1 && request.program.kind != Program::Kind::check) {
    notes.emplace_back(
        "one rank: nothing was communicated, and busbw is undefined; algbw is no transfer rate "
        "either");
  }
  return notes;
}

}  // namespace

std::string build_text() {
  return fmt::format("collbench {} ({}, sources {}) on {}", version(), build_facts().type,
                     source_fingerprint(), mpi_library_version());
}

RunInfo describe_run(const Request& request, const ChosenBackend& chosen, const Group& group) {
  const World& world = group.world();
  const BackendInfo backend = chosen.backend->describe();
  RunInfo info{.version = version(),
               .executable = request.command.front(),
               .backend = backend.name,
               .backend_reason = chosen.reason,
               .timing = timing_of(request, backend),
               .libraries = mpi_library_version(),
               .context = {{"command_line", shell_join(request.command)},
                           {"collbench_build_type", std::string(build_facts().type)},
                           {"collbench_sources", source_fingerprint()},
                           {"mpi_version", mpi_library_version()}},
               .notes = notes_on(request, chosen, backend, group),
               .timing_warnings = warnings_about_setup(world, chosen),
               .repetitions = request.repetitions * request.cycles};
  for (const BackendInfo::Version& library : backend.versions) {
    info.libraries += fmt::format(", {} {}", library.label, library.value);
    info.context.emplace_back(library.key, library.value);
  }
  for (const std::string& variable : tuning_variables()) {
    if (const char* const value = std::getenv(variable.c_str())) {
      info.context.emplace_back(variable, value);
    }
  }
  append(info.context, request.context);

  const auto devices = world.gather(backend.device);
  const auto device_ids = world.gather(backend.device_id);
  const auto device_numbers = world.gather(backend.device_number);
  const auto bus_ids = world.gather(backend.bus_id);
  const auto processes = world.gather(getpid());
  for (std::size_t rank = 0; rank < devices.size(); ++rank) {
    info.ranks.push_back({world.host(static_cast<int>(rank)), devices[rank], device_ids[rank],
                          device_numbers[rank], bus_ids[rank], processes[rank]});
  }
  return info;
}

}  // namespace collbench
