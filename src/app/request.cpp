#include "collbench/app/request.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/app/run_info.hpp"
#include "collbench/inputs/file_text.hpp"
#include "collbench/inputs/layout_file.hpp"
#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

void require_same(const std::string& request, const World& world) {
  const std::vector<double> prints = world.gather(static_cast<double>(fingerprint(request)));
  const auto odd = std::ranges::find_if(prints, [&](double print) { return print != prints[0]; });
  if (odd != prints.end()) {
    throw InputError(
        fmt::format("{} was asked to run something else than rank 0; give every rank "
                    "the same program, arguments and BENCHMARK_ variables",
                    world.who(static_cast<int>(odd - prints.begin()))));
  }
}

// Ranks that differ in any of this, or in their cases, would hang or report what not all of them
// ran.
std::string settings_text(const Options& options) {
  const Schedule& schedule = options.schedule;
  std::string text = fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {} {} {} {}", version(), static_cast<int>(options.tuning),
      schedule.profile, options.reply, options.list_cases, options.dry_run, options.share_gpu,
      options.devices.empty(), static_cast<int>(options.backend), options.repetitions,
      options.graph_launches, schedule.warmups, schedule.checks,
      schedule.repeats ? -static_cast<double>(*schedule.repeats) : schedule.min_time_seconds);
  for (const LayoutSpec& layout : options.layouts) {
    text += fmt::format(" {}", quote(layout.file));
  }
  return text;
}

std::string cases_text(const std::vector<Case>& cases) {
  std::string text;
  for (const Case& each : cases) {
    text +=
        fmt::format(" {} {}", name_of(each.id), fingerprint(format_sizes(each.id.layout->sizes)));
  }
  return text;
}

// Only rank 0 opens it, since other hosts may not have the file.
LayoutFile share_layout_file(const std::string& path, const World& world) {
  std::string text;
  world.refuse_together([&] {
    try {
      text = world.is_root() ? read_text(path) : "";
    } catch (const InputError& error) {
      throw InputError(fmt::format(
          "--layout: cannot read {} on {}: {}; use {}, or a file of sizes that rank 0 can read",
          quote(path), world.host(0), error.what(), kDefaultPreset));
    }
  });
  world.broadcast(text, 0);
  return {path, text};
}

void read_layout_files(Options& options, const World& world) {
  for (LayoutSpec& spec : std::exchange(options.layouts, {})) {
    if (spec.file.empty()) {
      options.layouts.push_back(std::move(spec));
      continue;
    }
    const LayoutFile file = share_layout_file(spec.file, world);
    options.layouts.insert(options.layouts.end(), file.layouts().begin(), file.layouts().end());
    options.warnings.insert(options.warnings.end(), file.warnings().begin(), file.warnings().end());
  }
}

}  // namespace

Request read_request(CollectiveId collective, const std::vector<std::string>& command,
                     const World& world) {
  Request request;
  Options& options = request.options;
  world.refuse_together([&] { options = parse_command_line(collective, command, world.size()); });
  require_same(settings_text(options), world);
  if (!options.reply.empty()) {
    return request;
  }
  read_layout_files(options, world);
  world.refuse_together([&] {
    request.partition =
        std::make_shared<const Partition>(make_partition(options.groups, world.nodes()));
    request.list = select_cases(options, request.partition);
  });
  require_same(cases_text(request.list.cases), world);
  return request;
}

}  // namespace collbench
