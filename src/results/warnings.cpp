#include "collbench/results/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {
namespace {

constexpr const char* kUnconverged = "unconverged";
constexpr const char* kDrift = "drift";
constexpr const char* kStall = "stall";
constexpr const char* kOrdinaryKernels = "ordinary_kernels";
constexpr const char* kInCache = "in_cache";

std::optional<Warning> unconverged(const std::vector<double>& samples_us) {
  const Summary summary = summarize(samples_us);
  if (summary.has_converged()) {
    return std::nullopt;
  }
  const std::string repeats = count_of(samples_us.size(), "repeat");
  return Warning{
      kUnconverged,
      summary.interval
          ? fmt::format("the interval did not converge in {}: it runs from {} to {} us", repeats,
                        figure(summary.interval->low), figure(summary.interval->high))
          : fmt::format("the interval did not converge: {} cannot give one", repeats)};
}

// Reports drift if the medians of the two halves differ by 10%, and their intervals do not overlap.
std::optional<Warning> drift(const std::vector<double>& samples_us) {
  constexpr std::ptrdiff_t kFewestInAHalf = 5;
  constexpr double kRatio = 1.1;
  const std::ptrdiff_t half = std::ssize(samples_us) / 2;
  if (half < kFewestInAHalf) {
    return std::nullopt;
  }
  const Summary first = summarize({samples_us.begin(), samples_us.begin() + half});
  const Summary second = summarize({samples_us.end() - half, samples_us.end()});
  const auto is_clearly_above = [](const Summary& high, const Summary& low) {
    return high.median > kRatio * low.median &&
           (high.interval ? high.interval->low > low.interval.value().high : high.min > low.max);
  };
  if (!is_clearly_above(first, second) && !is_clearly_above(second, first)) {
    return std::nullopt;
  }
  return Warning{kDrift, fmt::format("the time drifted from {} us in the first half of the repeats "
                                     "to {} us in the second",
                                     figure(first.median), figure(second.median))};
}

}  // namespace

// The median hides a freeze, which a training job would wait out in full.
std::optional<Warning> stall_warning(const CaseRecord& record) {
  constexpr double kRatio = 100;
  constexpr double kShortestUs = 1e5;
  const std::vector<double>& samples_us = record.samples_us;
  const auto batches = static_cast<double>(record.id.number("depth").value_or(1));
  const auto slowest = std::ranges::max_element(samples_us);
  const double usual = median(samples_us);
  if (*slowest < kRatio * usual || *slowest * batches <= kShortestUs) {
    return std::nullopt;
  }
  return Warning{kStall, fmt::format("repeat {} stalled: it took {} s, or {:.0f} times the median",
                                     slowest - samples_us.begin() + 1,
                                     figure(*slowest * batches / 1e6), *slowest / usual)};
}

Warning in_cache_warning() {
  return {kInCache, "its tensors fit in the GPU's L2 cache, which flatters packing"};
}

std::vector<Warning> warnings_about(const CaseRecord& record) {
  std::vector<Warning> warnings;
  if (const auto& why = record.why_ordinary_kernels) {
    warnings.push_back({kOrdinaryKernels, "it ran on ordinary kernels: " + *why});
  }
  // nccl-tests' method has one sample by design.
  if (record.id.setting("timing") != name_of(TimingMethod::nccl_tests)) {
    const std::vector<double>& samples = record.samples_us;
    append(warnings,
           present_in(std::array{unconverged(samples), drift(samples), stall_warning(record)}));
  }
  return warnings;
}

std::vector<Warning> summarize_warnings(const Run& run) {
  constexpr std::array kFixes{
      std::pair{kUnconverged, "raise --benchmark_min_time or -n, or use a quieter machine"},
      std::pair{kDrift, "raise -w, or look for throttling or another job"},
      std::pair{kStall, "bench_check --duration 10m says when and where such freezes happen"},
      std::pair{kOrdinaryKernels, "NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=TUNING names each kernel"},
      std::pair{kInCache, "a job whose tensors come from memory copies them more slowly"}};
  std::vector<Warning> summaries;
  for (const auto& fix : kFixes) {
    std::string first;
    std::size_t count = 0;
    for (const CaseRecord& each : run.cases) {
      const auto warning = std::ranges::find(each.warnings, fix.first, &Warning::kind);
      if (warning != each.warnings.end() && count++ == 0) {
        first = fmt::format("{}: {}", each.name, warning->message);
      }
    }
    if (count > 0) {
      summaries.push_back(
          {fix.first,
           fmt::format("{}{}; {}", first,
                       count > 1 ? fmt::format(", and likewise in {} more of the {} cases",
                                               count - 1, run.cases.size())
                                 : "",
                       fix.second)});
    }
  }
  return summaries;
}

}  // namespace collbench
