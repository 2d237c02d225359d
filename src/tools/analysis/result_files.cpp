#include <filesystem>
#include <future>
#include <thread>

#include "collbench/results/result_json.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/input_stream.hpp"
#include "collbench/tools/analysis/run_set.hpp"

namespace collbench {
namespace {

std::vector<std::string> result_files_at(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) {
    return {path};
  }
  const std::set<std::filesystem::path> files = files_ending_in(path, ".json", error);
  if (error || files.empty()) {
    throw unreadable_file(
        path, error ? error.message()
                    : "it has no .json file of its own; put a result file for each launch in it");
  }
  return {files.begin(), files.end()};
}

Run read_result(const std::string& path) {
  // Whatever a run wrote must open, so only a pipe has a limit.
  std::error_code no_size;
  const std::uint64_t bytes = std::filesystem::file_size(path, no_size);
  Run run = naming_file(path, [&] {
    const std::string text = read_text(path, std::max(no_size ? 0 : bytes, kMaxLayoutFileBytes));
    require_content(text);
    return parse_result(text);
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

std::vector<Run> read_results_at(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    append(files, result_files_at(path));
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
  return runs;
}

}  // namespace collbench
