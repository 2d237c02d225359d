#include "collbench/app/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "collbench/app/empty_result.hpp"
#include "collbench/app/run_info.hpp"
#include "collbench/cli/console.hpp"
#include "collbench/cli/version.hpp"
#include "collbench/workload/errors.hpp"
#include "collbench/world/launcher.hpp"

namespace collbench {
namespace {

// A bad command line is refused later, when the ranks can agree on who says so.
Options early_options(const Program& program, const std::vector<std::string>& command) {
  try {
    return parse_command_line(program, command, 1);
  } catch (const InputError&) {
    return {};
  }
}

bool has_the_right_launcher(const World& world) {
  const auto mismatch = world.first_message(launcher_mismatch(world.size()));
  if (!mismatch) {
    return true;
  }
  world.watchdog().wind_down(kExitBadInput);
  if (is_first_task() && world.is_root()) {
    print_error(fmt::format("{}; the build found {}", *mismatch, build_facts().launcher));
  }
  // The launcher ends all tasks when one exits, so the others need time to get this far.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  return false;
}

int status_of(Job& job, const World& world) {
  try {
    return has_the_right_launcher(world) ? job.run() : kExitBadInput;
  } catch (const InputError& error) {
    if (world.is_root()) {
      print_error(error.what());
    }
    return kExitBadInput;
  } catch (const std::bad_alloc&) {
    world.watchdog().fail("ran out of host memory; use fewer tensors or repeats");
  } catch (const std::exception& error) {
    world.watchdog().fail(error.what());
  }
}

}  // namespace

int Job::reply(const std::string& text, const std::vector<std::string>& warnings) const {
  if (world_.is_root()) {
    std::ranges::for_each(warnings, print_note);
  }
  return world_.any(world_.is_root() && !print_output(text)) ? kExitFailed : kExitOk;
}

void Job::claim_file(const Options& options) {
  world_.progress().enter("the check of the result file");
  world_.refuse_together([&] {
    if (world_.is_root() && !options.output.file.empty() && !options.dry_run) {
      file_.emplace(options.output.file);
    }
  });
}

void Job::start_backend(const Options& options, const Partition& partition) {
  world_.progress().enter("the start of the back end");
  group_.emplace(world_, partition);
  chosen_ = choose_backend(options, *group_, timeline_);
  world_.progress().enter("the planning of the cases");
}

RunInfo Job::describe(const Options& options) const {
  return describe_run(options, command_, chosen_, *group_);
}

void Job::start_report(const Options& options, RunInfo info,
                       std::unique_ptr<const TextTable> table) {
  world_.progress().enter("the writing of results");
  world_.watchdog().on_ending(nullptr);
  if (world_.is_root()) {
    report_.emplace(options.output, std::move(file_), std::move(info), std::move(table));
    world_.watchdog().on_ending([this](const Ending& ending) { report_->cut_short(ending); });
  }
}

void Job::announce(const Case* spec, std::size_t repetition, Report::Count count) {
  world_.watchdog().set_case(spec == nullptr ? "" : name_of(spec->id));
  if (report_) {
    report_->running(spec, repetition, count);
  }
}

// Before the libraries shut down, since that can hang.
int Job::finish() {
  world_.barrier();
  int status = report_ && !report_->finish() ? kExitFailed : kExitOk;
  if (report_) {
    world_.watchdog().wind_down(status);
  }
  world_.broadcast(std::as_writable_bytes(std::span(&status, 1)), 0);
  return status;
}

int run_job(const Program& program, const std::vector<std::string>& command, const MakeJob& make) {
  const Options options = early_options(program, command);
  // A login node's MPI may refuse to start without a launcher.
  if (!options.reply.empty() && !has_launcher()) {
    return print_output(options.reply) ? kExitOk : kExitFailed;
  }
  Watchdog watchdog(options.time_limit);
  if (is_first_task()) {
    watchdog.on_ending([&](const Ending& ending) { write_empty_result(options, command, ending); });
  }
  std::optional<World> world;
  try {
    world.emplace(watchdog);
  } catch (const std::exception& error) {
    watchdog.fail(error.what());
  }
  const std::unique_ptr<Job> job = make(*world, command);
  const int status = status_of(*job, *world);
  watchdog.wind_down(status);
  watchdog.progress().enter("the shut-down of the back end");
  return status;
}

}  // namespace collbench
