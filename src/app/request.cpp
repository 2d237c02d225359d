#include "collbench/app/request.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "collbench/app/own_launch.hpp"
#include "collbench/app/run_info.hpp"
#include "collbench/app/shared_inputs.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

// `shown` is what this rank would say of its `text`, in the message.
void require_same(const std::string& text, std::string shown, std::string_view what,
                  std::string_view fix, const World& world) {
  const std::uint32_t own = fingerprint(text);
  std::uint32_t roots = own;
  world.broadcast(std::as_writable_bytes(std::span(&roots, 1)), 0);
  const std::vector<int> odd = world.ranks_with(own != roots);
  if (odd.empty()) {
    return;
  }
  std::string first = shown;
  world.broadcast(first, 0);
  world.broadcast(shown, odd.front());
  throw InputError(fmt::format(
      "{} and rank 0 differ in their {}{}{}; {}", world.who(odd.front()), what,
      shown == first ? "" : fmt::format(": {} against {}", shown, first),
      odd.size() > 1 ? fmt::format(" ({} differ from rank 0)", list_ranks(odd)) : "", fix));
}

void require_same_arguments(const std::string& text, const std::vector<std::string>& command,
                            const World& world) {
  require_same(text, quote(shell_join({command.begin() + 1, command.end()})),
               "arguments or layouts",
               "give every rank the same arguments and BENCHMARK_ variables", world);
}

// Ranks that differ in any of this, or in their cases, would hang or report what not all of them
// ran.
std::string settings_text(const Options& options) {
  const Schedule& schedule = options.schedule;
  std::string text = fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", static_cast<int>(options.tuning),
      schedule.profile, schedule.per_rank, options.time_limit.quiet.count(), options.reply.empty(),
      options.list_cases, options.dry_run, options.share_gpu, options.devices.empty(),
      static_cast<int>(options.backend), options.repetitions, options.graph_launches,
      schedule.warmups, schedule.checks,
      schedule.repeats ? -static_cast<double>(*schedule.repeats) : schedule.min_time_seconds,
      static_cast<int>(options.groups.kind), fmt::join(options.groups.numbers, ","));
  for (const LayoutSpec& layout : options.layouts) {
    text += fmt::format(" {}", quote(layout.file));
  }
  const ModelOptions& source = options.source;
  return text + fmt::format(" {} {} {} {} {} {} {}", options.interleaves,
                            static_cast<int>(options.groups.operation),
                            options.compat ? options.compat->cycles : 1, source.model,
                            source.trace.path, source.trace.process, options.dtypes.values.empty());
}

}  // namespace

Options read_options(const Program& program, const std::vector<std::string>& command,
                     const World& world) {
  world.progress().enter("the comparison of the ranks' arguments");
  require_same(build_text(), build_text(), "builds", "copy one build to every host", world);
  require_same(program.name(), program.name(), "programs", "start the same one on every rank",
               world);
  Options options;
  world.refuse_together([&] {
    options = parse_command_line(program, command);
    require_one_gpu_each(options.gpus_in_a_process(), command, world.size());
  });
  require_same_arguments(settings_text(options), command, world);
  const bool is_saved = world.any(world.is_root() && !options.output.file.empty());
  world.refuse_together([&] {
    if (!is_saved && !options.output.file.empty()) {
      throw InputError(
          "only rank 0 writes results, and it has no --benchmark_out; give it that too");
    }
  });
  read_input_files(options, world);
  world.progress().enter("the listing of the cases");
  return options;
}

void require_same_cases(const std::vector<Case>& cases, const std::vector<std::string>& command,
                        const World& world) {
  std::string text;
  for (const Case& each : cases) {
    world.progress().beat();
    const CaseId id = identify(each);
    text += fmt::format(" {} {}", name_of(id), fingerprint(format_sizes(id.layout->sizes)));
  }
  require_same_arguments(text, command, world);
}

Request read_request(const Program& program, const std::vector<std::string>& command,
                     const World& world) {
  Request request{read_options(program, command, world)};
  if (!request.options.reply.empty()) {
    return request;
  }
  world.refuse_together([&] {
    request.partition =
        std::make_shared<const Partition>(make_partition(request.options.groups, world.nodes()));
    request.list = select_cases(request.options, request.partition);
  });
  require_same_cases(request.list.cases, command, world);
  return request;
}

}  // namespace collbench
