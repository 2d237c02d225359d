#include "collbench/tools/analysis/run_set.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_map>

#include "collbench/base/text.hpp"
#include "collbench/results/tuning_variables.hpp"
#include "collbench/sources/logs/nccl_tests_json.hpp"

namespace collbench {
namespace {

// A scheduler picks the visible devices, and logging is seldom changed to tune.
bool is_tuning(std::string_view key, const Run& run) {
  return key == "backend" || key == "nccl_version" ||
         (key == "mpi_version" && run.info.backend == "mpi") ||
         (is_tuning_variable(key) && key != "CUDA_VISIBLE_DEVICES" && key != "NCCL_DEBUG");
}

// The launches of a case are pooled, so a difference in tuning would pass for noise.
std::optional<RunWarning> mixed_tunings(const std::vector<Run>& runs) {
  const auto is_alike = [&](const Run& run) { return !tuning_difference(runs.front(), run); };
  if (std::ranges::all_of(runs, is_alike)) {
    return std::nullopt;
  }
  std::unordered_map<std::string_view, const Run*> first_with;
  for (const Run& run : runs) {
    std::set<const Run*> checked{&run};
    for (const CaseRecord& each : run.cases) {
      const Run* const first = first_with.try_emplace(each.name, &run).first->second;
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

std::optional<std::string> tuning_difference(const Run& one, const Run& other) {
  for (const Run* const run : {&one, &other}) {
    for (const auto& entry : run->info.context) {
      const std::string& key = entry.first;
      if (one.context(key) != other.context(key) && is_tuning(key, *run)) {
        const auto shown = [&](const Run& side) {
          const std::string_view value = side.context(key);
          return fmt::format("{} in {}", value.empty() ? "absent" : quote(value), quote(side.path));
        };
        return fmt::format("{} is {} and {}", key, shown(one), shown(other));
      }
    }
  }
  return std::nullopt;
}

std::optional<Interval> CaseLaunches::typical_interval() const {
  constexpr double kShortestUs = 1e-6;
  const double time = typical().time_us;
  const auto own = typical().interval();
  return own && std::min(own->low, time) >= kShortestUs
             ? std::optional(Interval{std::min(own->low, time), std::max(own->high, time)})
             : std::nullopt;
}

std::optional<Interval> CaseLaunches::spread() const {
  return measured.size() == 1 ? typical_interval()
                              : Interval{measured.front()->time_us, measured.back()->time_us};
}

std::optional<double> CaseLaunches::bus_bandwidth() const {
  const auto bandwidth = typical().metrics["busbw_GBps"];
  return bandwidth && time_us() > 0 ? std::optional(*bandwidth * typical().time_us / time_us())
                                    : std::nullopt;
}

bool is_same_launch(const Run& one, const Run& other) {
  // One run of nccl-tests can leave both its text and its JSON, whose times have more digits.
  const bool is_rounded = (one.context("imported_from") == kNcclTestsJson) !=
                          (other.context("imported_from") == kNcclTestsJson);
  const auto is_same = [&](const CaseRecord& a, const CaseRecord& b) {
    const double rounding = is_rounded ? 0.0051 + 5.1e-6 * a.time_us : 0;
    return std::abs(a.time_us - b.time_us) <= rounding && a.status == b.status &&
           a.name == b.name && a.samples_us == b.samples_us;
  };
  // Logs have no date, so nothing shows that two without a row are of the same launch.
  return one.date == other.date && (one.is_measured() || !one.cases.empty()) &&
         std::ranges::equal(one.cases, other.cases, is_same);
}

RunSet::RunSet(const std::string& path) : path_(path) {
  add(read_results_at({path}, &passed_over_));
}

RunSet::RunSet(const std::vector<std::string>& paths) {
  add(read_results_at(paths, &passed_over_));
}

RunSet::RunSet(std::string path, std::vector<Run> runs) : path_(std::move(path)) {
  add(std::move(runs));
}

// It is called only once, since the cases point into the runs.
void RunSet::add(std::vector<Run> runs) {
  runs_.reserve(runs.size());
  for (Run& run : runs) {
    // A copied file would count as a second launch with equal times, and understate the noise.
    const auto original =
        std::ranges::find_if(runs_, [&](const Run& kept) { return is_same_launch(kept, run); });
    if (original == runs_.end()) {
      runs_.push_back(std::move(run));
    } else {
      copies_.push_back({run.path, fmt::format("a file repeats the launch of {}, which counts once",
                                               quote(original->path))});
    }
  }
  std::unordered_map<std::string_view, std::size_t> places;
  for (const Run& run : runs_) {
    for (const CaseRecord& each : run.cases) {
      const std::size_t place = places.try_emplace(each.name, cases_.size()).first->second;
      CaseLaunches& known = place == cases_.size() ? cases_.emplace_back() : cases_[place];
      (each.status == CaseStatus::ok       ? known.measured
       : each.status == CaseStatus::failed ? known.failed
                                           : known.skipped)
          .push_back(&each);
    }
  }
  for (CaseLaunches& each : cases_) {
    std::ranges::sort(each.measured, {}, &CaseRecord::time_us);
  }
}

std::vector<std::string> RunSet::files() const {
  std::vector<std::string> files = mapped(runs_, &Run::path);
  append(files, mapped(copies_, &RunWarning::path));
  return files;
}

std::vector<RunWarning> RunSet::warnings() const {
  std::vector<RunWarning> warnings = passed_over_;
  append(warnings, copies_);
  if (const auto mixed = mixed_tunings(runs_)) {
    warnings.push_back(*mixed);
  }
  std::set<std::string_view> kinds;
  // These are about one launch's interval, which several launches replace.
  if (std::ranges::none_of(cases_,
                           [](const CaseLaunches& each) { return each.measured.size() == 1; })) {
    kinds = {"unconverged", "drift"};
  }
  for (const Run& run : runs_) {
    if (!run.ran_to_end) {
      warnings.push_back({run.path, fmt::format("a launch did not run to its end{}{}",
                                                run.ended_by.empty() ? "" : ": ", run.ended_by)});
    }
    for (const Warning& warning : run.info.timing_warnings) {
      if (warning.kind == "left_out" || kinds.insert(warning.kind).second) {
        warnings.push_back({run.path, warning.message});
      }
    }
  }
  return warnings;
}

std::vector<std::string> RunSet::warnings_with_paths() const {
  return mapped(warnings(),
                [](const RunWarning& each) { return quote(each.path) + ": " + each.message; });
}

}  // namespace collbench
