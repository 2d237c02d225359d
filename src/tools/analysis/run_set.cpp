#include "collbench/tools/analysis/run_set.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <future>
#include <iterator>
#include <set>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <utility>

#include "collbench/sources/files/file_kinds.hpp"

namespace collbench {
namespace {

std::vector<std::string> result_files_at(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    return {path};
  }
  std::vector<std::string> files;
  for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (lower_case(entry->path().extension().string()) == ".json" &&
        !entry->path().filename().string().starts_with('.')) {
      files.push_back(entry->path().string());
    }
  }
  if (error || files.empty()) {
    throw unreadable_file(
        path, error ? error.message()
                    : "it has no .json file of its own; put a result file for each launch in it");
  }
  std::ranges::sort(files);
  return files;
}

// Their times are pooled, and the difference would pass for noise.
std::optional<RunWarning> mixed_tunings(const std::vector<SavedRun>& runs) {
  std::unordered_map<std::string_view, const SavedRun*> first_with;
  for (const SavedRun& run : runs) {
    std::set<const SavedRun*> checked{&run};
    for (const SavedCase& each : run.cases) {
      const SavedRun* const first = first_with.try_emplace(each.name, &run).first->second;
      if (const auto difference =
              checked.insert(first).second ? tuning_difference(*first, run) : std::nullopt) {
        return RunWarning{run.path, fmt::format("unlike launches count as repeats of a case: {}; "
                                                "give each setting a folder of its own",
                                                *difference)};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<SavedRun> read_results_at(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::ranges::move(result_files_at(path), std::back_inserter(files));
  }
  // Parsing takes most of a command's time, and six times a file's size in memory.
  const std::size_t at_once = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  std::vector<std::future<SavedRun>> reading;
  std::vector<SavedRun> runs;
  while (runs.size() < files.size()) {
    while (reading.size() < std::min(files.size(), runs.size() + at_once)) {
      reading.push_back(std::async(read_result, files[reading.size()]));
    }
    runs.push_back(reading[runs.size()].get());
  }
  return runs;
}

std::vector<double> CaseRuns::times_us() const {
  std::vector<double> times(measured.size());
  std::ranges::transform(measured, times.begin(), &SavedCase::time_us);
  return times;
}

std::optional<Interval> CaseRuns::spread() const {
  return measured.size() == 1 ? typical().interval
                              : Interval{measured.front()->time_us, measured.back()->time_us};
}

std::optional<double> CaseRuns::bus_bandwidth() const {
  const auto bandwidth = typical().counter("busbw_GBps");
  return bandwidth && time_us() > 0 ? std::optional(*bandwidth * typical().time_us / time_us())
                                    : std::nullopt;
}

bool is_same_launch(const SavedRun& one, const SavedRun& other) {
  const auto is_same = [](const SavedCase& a, const SavedCase& b) {
    return a.time_us == b.time_us && a.status == b.status && a.name == b.name &&
           a.samples_us == b.samples_us;
  };
  return one.value_of("date") == other.value_of("date") &&
         std::ranges::equal(one.cases, other.cases, is_same);
}

RunSet::RunSet(const std::string& path) : RunSet(path, read_results_at({path})) {}

RunSet::RunSet(std::string path, std::vector<SavedRun> runs) : path_(std::move(path)) {
  for (SavedRun& run : runs) {
    // A copy would pass for a launch that agrees perfectly.
    const auto original = std::ranges::find_if(
        runs_, [&](const SavedRun& kept) { return is_same_launch(kept, run); });
    if (original == runs_.end()) {
      runs_.push_back(std::move(run));
    } else {
      copies_.push_back({run.path, fmt::format("a file repeats the launch of {}, which counts once",
                                               quote(original->path))});
    }
  }
  std::unordered_map<std::string_view, std::size_t> places;
  for (const SavedRun& run : runs_) {
    for (const SavedCase& each : run.cases) {
      const std::size_t place = places.try_emplace(each.name, cases_.size()).first->second;
      CaseRuns& known = place == cases_.size() ? cases_.emplace_back() : cases_[place];
      (each.status == SavedStatus::ok       ? known.measured
       : each.status == SavedStatus::failed ? known.failed
                                            : known.skipped)
          .push_back(&each);
    }
  }
  for (CaseRuns& each : cases_) {
    std::ranges::sort(each.measured, {}, &SavedCase::time_us);
  }
}

std::vector<std::string> RunSet::files() const {
  std::vector<std::string> files;
  std::ranges::transform(runs_, std::back_inserter(files), &SavedRun::path);
  std::ranges::transform(copies_, std::back_inserter(files), &RunWarning::path);
  return files;
}

std::vector<RunWarning> RunSet::warnings() const {
  std::vector<RunWarning> warnings = copies_;
  if (const auto mixed = mixed_tunings(runs_)) {
    warnings.push_back(*mixed);
  }
  std::set<std::string_view> kinds;
  // These are about one launch's interval, which several launches replace.
  if (std::ranges::none_of(cases_,
                           [](const CaseRuns& each) { return each.measured.size() == 1; })) {
    kinds = {"unconverged", "drift"};
  }
  for (const SavedRun& run : runs_) {
    if (run.ended_early) {
      warnings.push_back({run.path, fmt::format("a launch did not run to its end{}{}",
                                                run.ended_by.empty() ? "" : ": ", run.ended_by)});
    }
    for (const Warning& warning : run.timing_warnings) {
      if (kinds.insert(warning.kind).second) {
        warnings.push_back({run.path, warning.message});
      }
    }
  }
  return warnings;
}

std::vector<std::string> RunSet::warnings_with_paths() const {
  std::vector<std::string> texts;
  for (const RunWarning& warning : warnings()) {
    texts.push_back(fmt::format("{}: {}", quote(warning.path), warning.message));
  }
  return texts;
}

}  // namespace collbench
