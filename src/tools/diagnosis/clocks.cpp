// What matched calls tell of the hosts' clocks. No verdict rests on a clock's reading.
#include "collbench/results/statistics.hpp"
#include "collbench/tools/diagnosis/stages.hpp"

namespace collbench {
namespace {

// Each rank is in a call before the other leaves it, which bounds the offset between their clocks.
// Counts the times that no offset fits the calls so far, and starts afresh after each.
std::size_t offset_breaks(const MatchedJob& matched, const Channel& channel,
                          const Channel::Side& side) {
  constexpr double kSlackUs = 1000;
  constexpr double kMostDrift = 1e-3;  // Twice what NTP may slew a clock by.
  std::size_t breaks = 0;
  std::optional<Interval> offsets;
  double last_us = 0;
  for (std::size_t turn = 0; turn < channel.turns(); ++turn) {
    const TracedCall& first = call_at(matched.job, channel.sides.front(), turn);
    const TracedCall& other = call_at(matched.job, side, turn);
    if (!first.is_timed || !other.is_timed || !holds_all_ranks(first)) {
      continue;
    }
    const Interval own{first.start_us - other.span().end_us - kSlackUs,
                       first.span().end_us - other.start_us + kSlackUs};
    const double drift =
        kMostDrift * std::abs(first.start_us - std::exchange(last_us, first.start_us));
    const Interval both = offsets ? Interval{std::max(own.low, offsets->low - drift),
                                             std::min(own.high, offsets->high + drift)}
                                  : own;
    breaks += both.low > both.high ? 1 : 0;
    offsets = both.low > both.high ? own : both;
  }
  return breaks;
}

// The ranks of a call end it at about the same time.
std::optional<double> offset_between(const MatchedJob& matched, const Channel& channel,
                                     const Channel::Side& known, const Channel::Side& side) {
  std::array<std::vector<double>, 2> gaps;  // The second is of the calls that tell it best.
  for (std::size_t turn = 0; turn < channel.turns(); ++turn) {
    const TracedCall& one = call_at(matched.job, known, turn);
    const TracedCall& other = call_at(matched.job, side, turn);
    if (one.is_timed && other.is_timed) {
      gaps.at(holds_all_ranks(one) ? 1 : 0).push_back(one.span().end_us - other.span().end_us);
    }
  }
  const std::vector<double>& best = gaps[1].empty() ? gaps[0] : gaps[1];
  return best.empty() ? std::nullopt : std::optional(median(best));
}

}  // namespace

void require_one_run(const MatchedJob& matched) {
  const std::vector<Trace>& traces = matched.job.traces;
  for (const Channel& channel : matched.channels) {
    for (const Channel::Side& side : std::span(channel.sides).subspan(1)) {
      // One break may be a clock that was set. A flight recorder has no true starts.
      if (!channel.is_assumed && traces.front().format == TraceFormat::profiler &&
          offset_breaks(matched, channel, side) > 1) {
        throw InputError(
            "the calls of {} and {} cannot have run together, whatever the offset between their "
            "clocks, so they are of different jobs; give the traces of one run",
            quote(traces[channel.sides.front().trace].path), quote(traces[side.trace].path));
      }
    }
  }
}

std::vector<double> clock_offsets(const MatchedJob& matched) {
  const std::vector<Trace>& traces = matched.job.traces;
  std::vector<std::optional<double>> offsets(traces.size());
  const auto is_known = [&](const Channel::Side& side) { return offsets[side.trace].has_value(); };
  const auto start_of = [](const Trace& trace) {
    return trace.activity ? trace.activity->extent.start_us : trace.calls.front().start_us;
  };
  // A rank that no call links to those before it is taken to have started with the first.
  for (std::size_t seed = 0; seed < traces.size(); ++seed) {
    bool has_grown = !offsets[seed];
    offsets[seed] = offsets[seed].value_or(start_of(traces.front()) - start_of(traces[seed]));
    while (std::exchange(has_grown, false)) {
      for (const Channel& channel : matched.channels) {
        const auto known = std::ranges::find_if(channel.sides, is_known);
        for (const Channel::Side& side : channel.sides) {
          if (const auto gap = known == channel.sides.end() || is_known(side)
                                   ? std::nullopt
                                   : offset_between(matched, channel, *known, side)) {
            offsets[side.trace] = offsets[known->trace].value() + *gap;
            has_grown = true;
          }
        }
      }
    }
  }
  return present_in(offsets);
}

}  // namespace collbench
