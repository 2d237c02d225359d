#include <filesystem>
#include <future>
#include <thread>

#include "collbench/results/result_json.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/logs/import.hpp"
#include "collbench/sources/logs/inference.hpp"
#include "collbench/sources/logs/log_file.hpp"
#include "collbench/tools/analysis/run_set.hpp"

namespace collbench {
namespace {

Run run_in_log(InputStream& stream, const std::string& path) try {
  BenchmarkLog log = read_log(stream);
  if (std::string death = early_death(log); !death.empty()) {
    const std::string& backend = log.tables.front().backend;
    log.record("backend", backend);
    log.record("source_file", std::filesystem::path(path).filename().string());
    return {.info = {.backend = backend, .context = log.context}, .ended_by = std::move(death)};
  }
  // Going through the file's text makes a log give just what its imported file would give.
  return parse_result(result_text(import_log(std::move(log), {}, path)));
} catch (const MissingHint& missing) {
  throw InputError(missing.import_advice(path));
}

Run read_result(const std::string& path) {
  // Whatever a run wrote must open, so only a pipe has a limit.
  std::error_code no_size;
  const std::uint64_t bytes = std::filesystem::file_size(path, no_size);
  Run run = naming_file(path, [&] {
    InputStream stream(path, {});
    return is_result_file(path, stream.start())
               ? parse_result(stream.read_all(std::max(no_size ? 0 : bytes, kMaxLayoutFileBytes)))
               : run_in_log(stream, path);
  });
  run.path = path;
  return merge_repetitions(std::move(run));
}

CaseRecord merged(std::vector<CaseRecord*> repetitions) {
  const CaseStatus status = std::ranges::max(repetitions, {}, &CaseRecord::status)->status;
  std::erase_if(repetitions, [&](const CaseRecord* each) { return each->status != status; });
  if (status != CaseStatus::ok || repetitions.size() == 1) {
    return *repetitions.back();
  }
  std::vector<double> bounds;
  std::vector<double> samples;
  for (const CaseRecord* const each : repetitions) {
    const Interval own = each->interval().value_or(Interval{each->time_us, each->time_us});
    bounds.insert(bounds.end(), {own.low, each->time_us, own.high});
    append(samples, each->samples_us);
  }
  const double time_us = median(mapped(repetitions, &CaseRecord::time_us));
  CaseRecord middle = *std::ranges::min(
      repetitions, {}, [&](const CaseRecord* each) { return std::abs(each->time_us - time_us); });
  for (const MetricKey rate : {MetricKey("algbw_GBps"), MetricKey("busbw_GBps")}) {
    if (middle.metrics[rate] && time_us > 0) {
      middle.metrics.set(rate, *middle.metrics[rate] * middle.time_us / time_us);
    }
  }
  middle.metrics.set("ci_low_us", std::ranges::min(bounds));
  middle.metrics.set("ci_high_us", std::ranges::max(bounds));
  middle.time_us = time_us;
  middle.samples_us = std::move(samples);
  return middle;
}

}  // namespace

Run merge_repetitions(Run run) {
  const auto hosts = static_cast<int>(hosts_of(run.info.ranks).size());
  for (CaseRecord& each : run.cases) {
    // Imported cases give their own nodes, since the tables of one log can differ.
    if (!each.nodes && std::ssize(run.info.ranks) == each.id.ranks) {
      each.nodes = hosts;
    }
  }
  const auto cases =
      grouped_by(mapped(run.cases, [](CaseRecord& each) { return &each; }),
                 [](const CaseRecord* each) { return std::string_view(each->name); });
  if (cases.size() < run.cases.size()) {
    std::deque<CaseRecord> distinct;
    std::ranges::transform(cases, std::back_inserter(distinct), merged);
    run.cases = std::move(distinct);
  }
  return run;
}

std::vector<Run> read_results_at(const std::vector<std::string>& paths,
                                 std::vector<RunWarning>* passed_over) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    append(files, files_at(path, passed_over));
  }
  // Parsing takes most of a command's time, and three times a file's size in memory.
  const std::size_t at_once = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  std::vector<std::future<Run>> reading;
  std::vector<Run> runs;
  runs.reserve(files.size());  // Growing would copy the runs, since moving a deque can throw.
  while (runs.size() < files.size()) {
    while (reading.size() < std::min(files.size(), runs.size() + at_once)) {
      reading.push_back(std::async(read_result, files[reading.size()]));
    }
    runs.push_back(reading[runs.size()].get());
  }
  // With nothing else to read, the cause of the death is the answer, and a warning would be lost.
  const auto is_dead_log = [](const Run& run) {
    return run.cases.empty() && !run.context("source_file").empty();
  };
  if (!runs.empty() && std::ranges::all_of(runs, is_dead_log)) {
    throw unreadable_file(runs.front().path,
                          runs.front().ended_by + "; it has no time, so give another log");
  }
  return runs;
}

}  // namespace collbench
