#include "collbench/app/jobs/agreement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "collbench/app/cases/cases.hpp"
#include "collbench/app/jobs/own_launch.hpp"
#include "collbench/app/run_info.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// The ranks compare `text`. If they differ, the message quotes `shown` in its place.
void require_same(const std::string& text, std::string shown, std::string_view what,
                  std::string_view fix, const World& world) {
  const std::uint32_t own = fingerprint(text);
  const std::vector<int> odd = world.ranks_with(own != world.value_on(0, own));
  if (odd.empty()) {
    return;
  }
  std::string first = shown;
  world.broadcast(first, 0);
  world.broadcast(shown, odd.front());
  throw InputError("{} and rank 0 differ in their {}{}{}; {}", world.who(odd.front()), what,
                   shown == first ? "" : fmt::format(": {} against {}", shown, first),
                   odd.size() > 1 ? fmt::format(" ({} differ from rank 0)", list_ranks(odd)) : "",
                   fix);
}

void require_same_arguments(const std::string& text, const Request& request, const World& world) {
  require_same(text, quote(shell_join({request.command.begin() + 1, request.command.end()})),
               "arguments or layouts",
               "give every rank the same arguments and BENCHMARK_ variables", world);
}

// The settings that all ranks must share, other than those in the names of the cases.
std::string settings_text(const Request& request) {
  const Schedule& schedule = request.schedule;
  const GroupSpec& groups = request.groups;
  // Not input_files(), which lists a model's folder: that may exist only on rank 0's host.
  std::vector<std::string> files = mapped(request.layouts, &LayoutSpec::file);
  append(files, request.matrix_files);
  files.insert(files.end(), {request.source.model, request.source.trace.path});
  return fmt::format(
      "{}",
      std::tuple(static_cast<int>(request.tuning), static_cast<int>(request.backend),
                 static_cast<int>(groups.kind), groups.numbers, groups.operation, files,
                 request.source.trace.process, request.source.trace.step.value_or(kNoStep),
                 request.dtypes.values.empty(),
                 request.launches.strategies.front().batches_per_graph, schedule.profile,
                 schedule.per_rank, schedule.warmups, schedule.checks, schedule.repeats.value_or(0),
                 schedule.repeats ? 0 : schedule.min_time_seconds, request.time_limit.quiet.count(),
                 request.repetitions, request.cycles, request.interleaves, request.share_gpu,
                 request.devices.empty(), request.reply.empty(), request.list_cases,
                 request.dry_run, request.burn_in_seconds, request.tuning_folder.has_value(),
                 mapped(request.library, [](auto& axis) {
                   return fmt::format("{}", std::tie(axis.values, axis.all));
                 })));
}

}  // namespace

void require_same_request(const Request& request, const std::optional<std::string>& refusal,
                          const World& world) {
  world.progress().enter("the comparison of the ranks' arguments");
  require_same(build_text(), build_text(), "builds", "copy one build to every host", world);
  const std::string program = request.program.name();
  require_same(program, program, "programs", "start the same one on every rank", world);
  world.refuse_together([&] {
    if (refusal) {
      throw InputError(*refusal);
    }
    require_one_gpu_each(request, world.size());
  });
  require_same_arguments(settings_text(request), request, world);
  const bool is_saved = world.any(world.is_root() && !request.output.file.empty());
  world.refuse_together([&] {
    if (!is_saved && !request.output.file.empty()) {
      throw InputError(
          "only rank 0 writes results, and it has no --benchmark_out; give it that too");
    }
  });
}

void require_same_cases(const std::vector<Case>& cases, const Request& request,
                        const World& world) {
  std::uint32_t hash = 0;
  for (const Case& each : cases) {
    world.progress().beat();
    hash = fingerprint(
        fmt::format("{} {} {}", hash, name_of(each), sizes_text(operations_on_wire(each))));
  }
  require_same_arguments(std::to_string(hash), request, world);
}

}  // namespace collbench
