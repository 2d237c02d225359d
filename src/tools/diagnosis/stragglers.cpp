// The rank that the others wait for is the one that spends the least time in their common calls.
#include "collbench/results/statistics.hpp"
#include "collbench/tools/diagnosis/stages.hpp"

namespace collbench {
namespace {

constexpr double kLateShare = 0.05;  // Of a step.
// A trace that marks no steps is cut into this many, so that one stall is not taken for a habit.
constexpr std::size_t kStretches = 3;

// The upper quartile of the other values, which is a punctual rank's even if half are late.
double usual_among_others(const std::vector<double>& sorted, double own) {
  const std::size_t place = 3 * (sorted.size() - 2) / 4;
  return sorted[place + (own <= sorted[place] ? 1 : 0)];
}

// Ranks that wait for each other, and the time that each spends exposed in their calls in a step.
struct Circle {
  std::pair<std::size_t, double> shape;  // Equal for groups that do the same work.
  std::vector<std::size_t> traces;
  std::vector<std::map<int, double>> exposed_us;  // For each trace, by step.

  void add(const TracedJob& job, std::size_t trace, const std::vector<std::uint32_t>& calls) {
    std::map<int, std::vector<Span>> spans;
    for (std::size_t turn = 0; turn < calls.size(); ++turn) {
      const TracedCall& call = job.traces[trace].calls[calls[turn]];
      const auto stretch =
          static_cast<int>(turn * std::min(kStretches, calls.size()) / calls.size());
      spans[call.step == kNoStep ? stretch : call.step].push_back(call.span());
    }
    traces.push_back(trace);
    std::map<int, double>& own = exposed_us.emplace_back();
    for (auto& [step, each] : spans) {
      own[step] = Spans(std::move(each)).length_outside(compute_of(job.traces[trace]));
    }
  }
};

// Each group is a circle. All sends and receives form one more, since every stage of a balanced
// pipeline spends as long in them, though not with each neighbour. If groups are assumed, all calls
// do.
std::vector<Circle> circles_of(const MatchedJob& matched) {
  const TracedJob& job = matched.job;
  const bool pools_all = std::ranges::any_of(matched.channels, &Channel::is_assumed);
  std::vector<Circle> circles(1);
  for (std::size_t trace = 0; trace < job.traces.size(); ++trace) {
    const std::deque<TracedCall>& calls = job.traces[trace].calls;
    const auto pooled =
        filtered(numbers_below(static_cast<std::uint32_t>(calls.size())), [&](std::uint32_t call) {
          return calls[call].is_timed && (pools_all || calls[call].has_peer());
        });
    if (!pooled.empty()) {
      circles.front().add(job, trace, pooled);
    }
  }
  for (const Channel& channel : matched.channels) {
    if (pools_all || channel.has_peers) {
      continue;
    }
    const auto turns = filtered(numbers_below(channel.turns()), [&](std::size_t turn) {
      return !matched.durations_of(channel, turn).empty();
    });
    const auto count_at = [&](std::size_t turn) {
      const TracedCall& call = call_at(job, channel.sides.front(), turn);
      return holds_all_ranks(call) ? static_cast<double>(call.count) : 1;
    };
    Circle& circle = circles.emplace_back(Circle{{channel.ranks.size(), sum_of(turns, count_at)}});
    for (const Channel::Side& side : channel.sides) {
      circle.add(job, side.trace,
                 mapped(turns, [&](std::size_t turn) { return side.calls[turn]; }));
    }
  }
  return circles;
}

// For each trace, by step: how much less it spent in a circle than the others did. A rank that was
// itself held up in another circle only passes that delay on, so that much is taken off.
std::vector<std::map<int, double>> own_lateness(const MatchedJob& matched) {
  const std::vector<Circle> circles = circles_of(matched);
  std::map<std::pair<std::pair<std::size_t, double>, int>, double> least;  // By shape and step.
  for (const Circle& circle : circles) {
    for (const std::map<int, double>& member : circle.exposed_us) {
      for (const auto& [step, time_us] : member) {
        double& known = least.try_emplace({circle.shape, step}, time_us).first->second;
        known = std::min(known, time_us);
      }
    }
  }
  std::vector<std::map<int, double>> lateness(matched.job.traces.size());
  std::vector<std::map<int, double>> held_up(lateness.size());
  for (const Circle& circle : circles) {
    std::map<int, std::vector<double>> sorted;
    for (const std::map<int, double>& member : circle.exposed_us) {
      for (const auto& [step, time_us] : member) {
        sorted[step].insert(std::ranges::upper_bound(sorted[step], time_us), time_us);
      }
    }
    for (std::size_t member = 0; member < circle.traces.size(); ++member) {
      for (const auto& [step, time_us] : circle.exposed_us[member]) {
        const double held = time_us - least[{circle.shape, step}];
        const double late =
            sorted[step].size() > 1 ? usual_among_others(sorted[step], time_us) - time_us : 0;
        double& most = lateness[circle.traces[member]][step];
        most = std::max(most, late + held);
        held_up[circle.traces[member]][step] += held;
      }
    }
  }
  for (std::size_t trace = 0; trace < lateness.size(); ++trace) {
    for (auto& [step, late] : lateness[trace]) {
      late -= held_up[trace][step];
    }
  }
  return lateness;
}

// A rank must be late in three quarters of the steps, or by much in two after the first. Noise
// makes some rank late now and then, and profilers that start at different times do so in a first
// step.
std::optional<LateRank> as_straggler(const std::map<int, double>& lateness,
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
  if (!is_habit &&
      (late.size() < (is_late_at_first ? 3 : 2) || cost_us < 2 * kLateShare * diagnosis.step_us)) {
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
        const double late = usual_among_others(sorted, durations[side]) - durations[side];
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

// Most of a rank's calls may be punctual, so this is the lateness that half of all its lateness is
// in calls at or above.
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

// An operator is as much longer as all that enclose it, so of those that explain about as much, the
// briefest is named.
void add_activity(const TracedJob& job, const Trace& own, double step_us, LateRank& straggler) {
  const auto time_of = [&](const Trace& trace, const std::string& name) {
    const RankActivity& activity = trace.activity.value();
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
  std::vector<std::optional<LateRank>> found =
      mapped(own_lateness(matched),
             [&](const auto& lateness) { return as_straggler(lateness, diagnosis); });
  const std::vector<std::vector<float>> at_calls = lateness_at_calls(matched);
  add_longest_wait(matched, found, diagnosis);
  for (std::size_t number = 0; number < found.size(); ++number) {
    if (std::optional<LateRank>& straggler = found[number]) {
      straggler->rank = diagnosis.ranks[number].rank;
      straggler->host = diagnosis.ranks[number].host;
      add_typical_lateness(at_calls[number], *straggler);
      if (diagnosis.has_compute) {
        add_activity(matched.job, matched.job.traces[number], diagnosis.step_us, *straggler);
      }
      diagnosis.stragglers.push_back(*straggler);
    }
  }
  std::ranges::stable_sort(diagnosis.stragglers, std::greater(), &LateRank::cost_us);
}

}  // namespace collbench
