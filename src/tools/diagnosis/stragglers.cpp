// Names the ranks that are late often enough, and says what they were doing.
#include "collbench/results/statistics.hpp"
#include "collbench/tools/diagnosis/stages.hpp"

namespace collbench {
namespace {

constexpr double kLateShare = 0.05;  // Of a step.

// Without steps, three stretches stand for them, so that one stall is not taken for a habit. Those
// of different groups do not end together, so a rank must be late in the trace as a whole too.
std::vector<std::map<int, double>> lateness_of_ranks(const MatchedJob& matched,
                                                     const Diagnosis& diagnosis) {
  constexpr std::size_t kStretches = 3;
  std::vector<std::map<int, double>> lateness = lateness_by_step(matched, kStretches);
  if (diagnosis.steps == 0) {
    std::vector<std::map<int, double>> in_all = lateness_by_step(matched, 1);
    for (std::size_t trace = 0; trace < lateness.size(); ++trace) {
      if (in_all[trace][0] <= kLateShare * diagnosis.step_us) {
        lateness[trace].clear();
      }
    }
  }
  return lateness;
}

// A rank must be late in three quarters of the steps. Two after the first will do if it is late by
// much, and by more than all others together. Noise makes some rank late now and then, and
// profilers that start at different times do so in a first step.
std::optional<LateRank> as_straggler(const std::map<int, double>& lateness, double all_lateness_us,
                                     const Diagnosis& diagnosis) {
  const std::size_t steps = diagnosis.steps > 0 ? diagnosis.steps : lateness.size();
  const double step_us =
      diagnosis.step_us /
      (diagnosis.steps > 0 ? 1 : static_cast<double>(std::max<std::size_t>(steps, 1)));
  const auto late = filtered(mapped(lateness, [](const auto& each) { return each.second; }),
                             [&](double time_us) { return time_us > kLateShare * step_us; });
  if (late.empty()) {
    return std::nullopt;
  }
  const double total_us = median(late) * static_cast<double>(late.size());
  const double cost_us = total_us / static_cast<double>(std::max<std::size_t>(diagnosis.steps, 1));
  const bool is_habit = 4 * late.size() >= 3 * steps;
  const bool is_late_at_first = lateness.begin()->second > kLateShare * step_us;
  if (!is_habit && (late.size() < (is_late_at_first ? 3 : 2) || 2 * total_us <= all_lateness_us ||
                    cost_us < 2 * kLateShare * diagnosis.step_us)) {
    return std::nullopt;
  }
  return LateRank{.late_us = median(late),
                  .cost_us = cost_us,
                  .late_steps = diagnosis.steps > 0 ? late.size() : 0};
}

std::vector<std::vector<float>> lateness_at_calls(const MatchedJob& matched) {
  std::vector<std::vector<float>> lateness(matched.job.traces.size());
  for (const Channel& channel : matched.channels) {
    for (std::size_t turn = 0; turn < channel.turns() && channel.sides.size() > 1; ++turn) {
      const std::vector<double> durations = matched.durations_of(channel, turn);
      std::vector<double> sorted = durations;
      std::ranges::sort(sorted);
      for (std::size_t side = 0; side < durations.size(); ++side) {
        const double late = lateness_among(sorted, durations[side]);
        lateness[channel.sides[side].trace].push_back(static_cast<float>(std::max(late, 0.0)));
      }
    }
  }
  return lateness;
}

void add_longest_wait(const MatchedJob& matched,
                      const std::vector<std::optional<LateRank>>& stragglers,
                      Diagnosis& diagnosis) {
  double longest_us = 0;
  for (const Channel& channel : matched.channels) {
    for (std::size_t turn = 0; turn < channel.turns(); ++turn) {
      const std::vector<double> durations = matched.durations_of(channel, turn);
      if (durations.empty()) {
        continue;
      }
      const auto [least, most] = std::ranges::minmax_element(durations);
      const Channel::Side& last = *(channel.sides.begin() + (least - durations.begin()));
      const Channel::Side& first = *(channel.sides.begin() + (most - durations.begin()));
      if (*most - *least > longest_us && !stragglers[last.trace]) {
        longest_us = *most - *least;
        const RankUsage& late = diagnosis.ranks[last.trace];
        const int step = call_at(matched.job, last, turn).step;
        diagnosis.longest_wait =
            fmt::format(" At worst, rank {} waits {} for {}{}.", diagnosis.ranks[first.trace].rank,
                        duration_text(longest_us), rank_text(late.rank, late.host),
                        step == kNoStep ? "" : fmt::format(", in step {}", step));
      }
    }
  }
}

// Most of a rank's calls may be punctual, and a plain median would then be 0. In this one, each
// call weighs as much as it is late.
void add_typical_lateness(std::vector<float> at_calls, LateRank& straggler) {
  std::ranges::sort(at_calls, std::greater());
  double left_us = sum_of(at_calls, [](float late) { return double{late}; }) / 2;
  for (auto late = at_calls.begin(); late != at_calls.end() && left_us > 0; left_us -= *late++) {
    straggler.late_us = *late;
  }
  straggler.calls = at_calls.size();
  straggler.late_calls =
      count_where(at_calls, [&](float late) { return late >= straggler.late_us / 2; });
}

// A slow operator lengthens every event that encloses it by as much. So among the events that
// explain about the same excess, the briefest is named.
void add_activity(const TracedJob& job, const Trace& own, const Diagnosis& diagnosis,
                  LateRank& straggler) {
  const auto time_of = [&](const Trace& trace, const std::string& name) {
    const RankActivity& activity = trace.activity.value();
    const double step_us =
        diagnosis.ranks[static_cast<std::size_t>(&trace - job.traces.data())].step_us;
    const auto found = activity.time_by_name.find(name);
    return found == activity.time_by_name.end() || activity.extent.length() <= 0
               ? 0
               : found->second / activity.extent.length() * step_us;
  };
  std::map<std::string, double> excess;
  double most_us = 0;
  for (const auto& each : own.activity.value().time_by_name) {
    std::vector<double> times =
        mapped(job.traces, [&](const Trace& trace) { return time_of(trace, each.first); });
    std::ranges::sort(times);
    excess[each.first] = time_of(own, each.first) - times[(times.size() - 1) / 4];
    most_us = std::max(most_us, excess[each.first]);
  }
  for (const auto& [name, excess_us] : excess) {
    if (excess_us >= std::max(0.8 * most_us, straggler.cost_us / 3) &&
        (straggler.activity.empty() || time_of(own, name) < time_of(own, straggler.activity))) {
      straggler.activity = name;
      straggler.activity_us = excess_us;
    }
  }
}

}  // namespace

void add_stragglers(const MatchedJob& matched, Diagnosis& diagnosis) {
  const std::vector<std::map<int, double>> by_step = lateness_of_ranks(matched, diagnosis);
  std::map<int, double> worst_us;  // In each step.
  for (const std::map<int, double>& lateness : by_step) {
    for (const auto& [step, late_us] : lateness) {
      worst_us[step] = std::max(worst_us[step], late_us);
    }
  }
  const double all_us = sum_of(worst_us, [](const auto& each) { return each.second; });
  std::vector<std::optional<LateRank>> found = mapped(
      by_step, [&](const auto& lateness) { return as_straggler(lateness, all_us, diagnosis); });
  const std::vector<std::vector<float>> at_calls = lateness_at_calls(matched);
  add_longest_wait(matched, found, diagnosis);
  for (std::size_t number = 0; number < found.size(); ++number) {
    if (std::optional<LateRank>& straggler = found[number]) {
      straggler->rank = diagnosis.ranks[number].rank;
      straggler->host = diagnosis.ranks[number].host;
      add_typical_lateness(at_calls[number], *straggler);
      if (diagnosis.has_compute) {
        add_activity(matched.job, matched.job.traces[number], diagnosis, *straggler);
      }
      diagnosis.stragglers.push_back(*straggler);
    }
  }
  std::ranges::stable_sort(diagnosis.stragglers, std::greater(), &LateRank::cost_us);
}

}  // namespace collbench
