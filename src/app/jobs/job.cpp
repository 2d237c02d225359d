#include "collbench/app/jobs/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "collbench/app/empty_result.hpp"
#include "collbench/app/jobs/agreement.hpp"
#include "collbench/app/jobs/own_launch.hpp"
#include "collbench/app/run_info.hpp"
#include "collbench/base/cli/console.hpp"
#include "collbench/base/cli/version.hpp"
#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/runtime/ranks/launcher.hpp"

namespace collbench {
namespace {

// Equal for two names of one file, even if that does not exist yet. Empty if it cannot be found.
std::filesystem::path full_path(const std::string& name) {
  std::error_code unknown;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(name, unknown), unknown);
}

// Like nccl-tests, -J never replaces a file, and adds .0, .1 and so on to a name that is taken.
std::string unused_name(const std::string& wanted, const std::string& other_output) {
  std::error_code unknown;
  const std::filesystem::path taken = full_path(other_output);
  std::string name = wanted;
  for (int number = 0;
       std::filesystem::exists(name, unknown) || (!taken.empty() && full_path(name) == taken);
       ++number) {
    name = fmt::format("{}.{}", wanted, number);
  }
  return name;
}

void require_another_file(const std::string& path, const std::vector<ResultFile>& others) {
  for (const ResultFile& other : others) {
    if (other.file.can_be_rewritten() && full_path(other.path) == full_path(path)) {
      throw InputError("two outputs would go to {}; give each a file of its own", quote(path));
    }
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

template <typename Work>
int exit_status_of(Work work, const World& world) {
  try {
    return has_the_right_launcher(world) ? work() : kExitBadInput;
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

int Job::reply(const std::string& text) const {
  if (world_.is_root()) {
    std::ranges::for_each(list_.notes, print_note);
  }
  return world_.any(world_.is_root() && !output_.print(text)) ? kExitFailed : kExitOk;
}

void Job::list_cases(const std::function<CaseList()>& make) {
  world_.progress().enter("the listing of the cases");
  world_.refuse_together([&] { list_ = make(); });
  require_same_cases(list_.cases, request_, world_);
}

void Job::open_result_files() {
  world_.progress().enter("the check of the result file");
  world_.refuse_together([&] {
    if (!world_.is_root() || request_.dry_run) {
      return;
    }
    const OutputOptions& output = request_.output;
    if (!output.file.empty()) {
      files_.push_back({output.file, output.file_format, OutputFile(output.file)});
    }
    for (const auto& verdict : {std::pair(output.exclude_file, Format::hosts),
                                std::pair(output.prometheus_file, Format::prometheus)}) {
      if (!verdict.first.empty()) {
        require_another_file(verdict.first, files_);
        files_.push_back(
            {verdict.first, verdict.second,
             OutputFile(verdict.first, "give a file in a folder that rank 0 can write to")});
      }
    }
    if (!output.table_json_file.empty()) {
      const std::string path = unused_name(output.table_json_file, output.file);
      files_.push_back({path, Format::nccl_tests_json,
                        OutputFile(path, "give -J a file in a folder that rank 0 can write to")});
    }
  });
}

void Job::start_backend(const Partition& partition, std::optional<BackendChoice> instead) {
  world_.progress().enter("the start of the back end");
  group_.emplace(world_, partition);
  chosen_ = choose_backend(request_, instead.value_or(request_.backend), *group_, timeline_);
  world_.progress().enter("the planning of the cases");
}

void Job::fit_cases_to_backend() {
  for (Case& each : list_.cases) {
    each.share_gpu = chosen_.shares_gpus;
  }
  world_.refuse_together([&] { check_support(list_, backend(), world_.progress()); });
}

RunInfo Job::describe() const {
  RunInfo info = describe_run(request_, chosen_, *group_);
  info.partition = std::make_shared<const Partition>(group_->partition());
  info.warnings = list_.notes;
  if (!files_.empty() && files_.back().format == Format::nccl_tests_json) {
    info.notes.push_back("writing JSON output to " + readable(files_.back().path));
  }
  return info;
}

void Job::start_report(RunInfo info, std::unique_ptr<const TextTable> table,
                       std::optional<ClusterCheck> check) {
  world_.progress().enter("the writing of results");
  world_.watchdog().on_ending(nullptr);
  if (world_.is_root()) {
    report_.emplace(request_.output, output_, std::move(files_), std::move(info), std::move(table),
                    std::move(check));
    world_.watchdog().on_ending([this](const Ending& ending) { report_->cut_short(ending); });
  }
}

void Job::announce(const CaseRecord* record, std::size_t repetition, Report::Count count) {
  world_.watchdog().set_case(record == nullptr ? "" : record->name);
  if (report_) {
    report_->running(record, repetition, count);
  }
}

// The results are written before the libraries shut down, since that can hang.
int Job::finish() {
  world_.barrier();
  const int status = report_ && !report_->finish() ? kExitFailed : kExitOk;
  if (report_) {
    world_.watchdog().wind_down(status);
  }
  return world_.value_on(0, status);
}

int run_job(const Program& program, const std::vector<std::string>& command, MakeJob make) {
  // A bad command line is reported once MPI runs, when the ranks can agree on which of them does.
  std::optional<std::string> refusal;
  const Request request = [&] {
    try {
      return parse_command_line(program, command);
    } catch (const InputError& error) {
      refusal = error.what();
      return Request{.program = program, .command = command};
    }
  }();
  // A login node's MPI may refuse to start without a launcher.
  if (!request.reply.empty() && !has_launcher()) {
    return print_output(request.reply) ? kExitOk : kExitFailed;
  }
  if (request.ranks_to_start > 1 && is_alone() && !own_launcher()) {
    print_error(start_own_ranks(request));
    return kExitBadInput;
  }
  // This comes before MPI starts, because that is when UCX prints its warnings to standard output.
  const bool is_parsed = request.output.format != Format::console || request.list_cases ||
                         program.kind == Program::Kind::check;
  const StandardOutput output(is_parsed && !is_standard_output(request.output.file));
  Watchdog watchdog(request.time_limit);
  if (is_first_task()) {
    watchdog.on_ending([&](const Ending& ending) { write_empty_result(request, ending); });
  }
  std::optional<World> world;
  try {
    world.emplace(watchdog);
  } catch (const std::exception& error) {
    watchdog.fail(error.what());
  }
  const std::unique_ptr<Job> job = make(request, *world, output);
  const int status = exit_status_of(
      [&] {
        require_same_request(request, refusal, *world);
        return request.reply.empty() ? job->run() : job->reply(request.reply);
      },
      *world);
  watchdog.wind_down(status);
  watchdog.progress().enter("the shut-down of the back end");
  return status;
}

}  // namespace collbench
