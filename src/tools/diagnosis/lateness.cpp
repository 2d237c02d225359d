// The rank that the others wait for is the one that spends the least time in their common calls.
#include "collbench/tools/diagnosis/stages.hpp"

namespace collbench {
namespace {

struct TimeInCalls {
  std::size_t trace = 0;
  double all_us = 0;
  double exposed_us = 0;
};

// Ranks that wait for each other, and the time that each spends in their common calls.
struct Circle {
  std::size_t stretches = 1;
  std::size_t ranks = 0;  // These two are equal for groups that do about the same work.
  double elements = 0;
  std::map<int, std::vector<TimeInCalls>> by_step;

  void add(const TracedJob& job, std::size_t trace, const std::vector<std::uint32_t>& calls) {
    std::map<int, std::vector<Span>> spans;
    for (std::size_t turn = 0; turn < calls.size(); ++turn) {
      const TracedCall& call = job.traces[trace].calls[calls[turn]];
      const auto stretch =
          static_cast<int>(turn * std::min(stretches, calls.size()) / calls.size());
      spans[call.step == kNoStep ? stretch : call.step].push_back(call.span());
    }
    for (auto& [step, each] : spans) {
      const Spans time(std::move(each));
      by_step[step].push_back(
          {trace, time.length(), time.length_outside(compute_of(job.traces[trace]))});
    }
  }
};

// For each trace, the first of those that it is linked to by messages.
std::vector<std::size_t> pipelines_of(const MatchedJob& matched) {
  std::vector<std::size_t> first = numbers_below(matched.job.traces.size());
  for (const Channel& channel : matched.channels) {
    const std::size_t one = first[channel.sides.front().trace];
    const std::size_t other = first[channel.sides.back().trace];
    if (channel.has_peers && one != other) {
      std::ranges::replace(first, std::max(one, other), std::min(one, other));
    }
  }
  return first;
}

// A pipeline's sends and receives form one circle, since every stage of a balanced one spends as
// long in them, though not with each neighbour.
std::vector<Circle> pooled_circles(const MatchedJob& matched, bool pools_all,
                                   std::size_t stretches) {
  const std::vector<std::size_t> pipelines = pipelines_of(matched);
  std::vector<Circle> circles(pipelines.size(), {stretches});
  for (std::size_t trace = 0; trace < pipelines.size(); ++trace) {
    const std::deque<TracedCall>& calls = matched.job.traces[trace].calls;
    const auto is_pooled = [&](std::uint32_t call) {
      return calls[call].is_timed && (pools_all || calls[call].has_peer());
    };
    circles[pools_all ? 0 : pipelines[trace]].add(
        matched.job, trace,
        filtered(numbers_below(static_cast<std::uint32_t>(calls.size())), is_pooled));
  }
  return circles;
}

Circle circle_of_group(const MatchedJob& matched, const Channel& channel, std::size_t stretches) {
  const auto turns = filtered(numbers_below(channel.turns()), [&](std::size_t turn) {
    return !matched.durations_of(channel, turn).empty();
  });
  Circle circle{
      stretches, channel.ranks.size(), sum_of(turns, [&](std::size_t turn) {
        return 1 + static_cast<double>(call_at(matched.job, channel.sides.front(), turn).count);
      })};
  for (const Channel::Side& side : channel.sides) {
    circle.add(matched.job, side.trace,
               mapped(turns, [&](std::size_t turn) { return side.calls[turn]; }));
  }
  return circle;
}

// Each group is a circle. If the groups are only inferred, all calls of all ranks form one.
std::vector<Circle> circles_of(const MatchedJob& matched, std::size_t stretches) {
  const bool pools_all = std::ranges::any_of(matched.channels, [](const Channel& channel) {
    return channel.is_assumed && !channel.has_peers;
  });
  std::vector<Circle> circles = pooled_circles(matched, pools_all, stretches);
  for (const Channel& channel : matched.channels) {
    if (!pools_all && !channel.has_peers) {
      circles.push_back(circle_of_group(matched, channel, stretches));
    }
  }
  // Replicas' sizes differ a little if their sequences do.
  constexpr double kAlike = 1.25;
  std::ranges::sort(circles, {},
                    [](const Circle& each) { return std::pair(each.ranks, each.elements); });
  for (std::size_t next = 1; next < circles.size(); ++next) {
    const Circle& last = circles[next - 1];
    if (circles[next].ranks == last.ranks && circles[next].elements <= kAlike * last.elements) {
      circles[next].elements = last.elements;
    }
  }
  return circles;
}

// Slower compute that calls hide delays nobody, and a wait that compute hides costs nothing. So a
// rank is late only by as much as both its whole time and its exposed time are shorter.
std::vector<double> lateness_in(const std::vector<TimeInCalls>& members) {
  std::vector<double> all = mapped(members, &TimeInCalls::all_us);
  std::vector<double> exposed = mapped(members, &TimeInCalls::exposed_us);
  std::ranges::sort(all);
  std::ranges::sort(exposed);
  return mapped(members, [&](const TimeInCalls& own) {
    return std::min(lateness_among(all, own.all_us), lateness_among(exposed, own.exposed_us));
  });
}

}  // namespace

// The upper quartile of the others is a punctual rank's, even if half of the ranks are late.
double lateness_among(const std::vector<double>& sorted, double own) {
  if (sorted.size() < 2) {
    return 0;
  }
  const std::size_t place = 3 * (sorted.size() - 2) / 4;
  return sorted[place + (own <= sorted[place] ? 1 : 0)] - own;
}

// A rank that was held up in one circle only passes that delay on to another, so it is taken off.
std::vector<std::map<int, double>> lateness_by_step(const MatchedJob& matched,
                                                    std::size_t stretches) {
  const std::vector<Circle> circles = circles_of(matched, stretches);
  std::map<std::tuple<std::size_t, double, int>, double> least;  // Of like circles, in a step.
  for (const Circle& circle : circles) {
    for (const auto& [step, members] : circle.by_step) {
      const double own = std::ranges::min(members, {}, &TimeInCalls::exposed_us).exposed_us;
      double& known = least.try_emplace({circle.ranks, circle.elements, step}, own).first->second;
      known = std::min(known, own);
    }
  }
  std::vector<std::map<int, double>> lateness(matched.job.traces.size());
  std::vector<std::map<int, double>> held_up(lateness.size());
  for (const Circle& circle : circles) {
    for (const auto& [step, members] : circle.by_step) {
      const std::vector<double> late = lateness_in(members);
      for (std::size_t member = 0; member < members.size(); ++member) {
        const double held =
            members[member].exposed_us - least[{circle.ranks, circle.elements, step}];
        double& most = lateness[members[member].trace][step];
        most = std::max(most, late[member] + held);
        held_up[members[member].trace][step] += held;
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

}  // namespace collbench
