// A stretch of the job on one clock, small enough to draw.
#include <set>

#include "collbench/tools/diagnosis/stages.hpp"

namespace collbench {
namespace {

// Steps from the middle of the trace, where the profiler's start and end disturb nothing.
std::vector<int> steps_to_draw(const Trace& trace, std::size_t steps) {
  constexpr std::size_t kMostCallsForThree = 50;
  const std::vector<int> all = mapped(trace.steps, [](const auto& step) { return step.first; });
  const std::size_t count =
      std::min<std::size_t>(all.size(), trace.calls.size() > kMostCallsForThree * steps ? 1 : 3);
  const auto drawn = std::span(all).subspan((all.size() - count) / 2, count);
  return {drawn.begin(), drawn.end()};
}

// The stragglers, and others at even distances.
std::set<std::size_t> traces_to_draw(const Diagnosis& diagnosis) {
  constexpr std::size_t kMostRows = 32;
  std::set<std::size_t> traces;
  for (const LateRank& late : diagnosis.stragglers) {
    if (traces.size() < kMostRows / 2) {
      traces.insert(
          static_cast<std::size_t>(std::ranges::find(diagnosis.ranks, late.rank, &RankUsage::rank) -
                                   diagnosis.ranks.begin()));
    }
  }
  const std::size_t others =
      diagnosis.ranks.size() <= kMostRows ? kMostRows : kMostRows - traces.size();
  for (std::size_t row = 0; row < others; ++row) {
    traces.insert(row * diagnosis.ranks.size() / others);
  }
  return traces;
}

// Cuts the spans to the window and counts from its start. Gaps too narrow to see are closed.
std::vector<Span> as_drawn(const Spans& spans, Span window) {
  constexpr double kNarrowestGap = 1.0 / 4000;
  std::vector<Span> drawn;
  for (const Span span : spans.parts()) {
    const Span cut{std::max(span.start_us - window.start_us, 0.0),
                   std::min(span.end_us - window.start_us, window.length())};
    if (cut.length() <= 0) {
      continue;
    }
    if (drawn.empty() || cut.start_us - drawn.back().end_us > kNarrowestGap * window.length()) {
      drawn.push_back(cut);
    }
    drawn.back().end_us = cut.end_us;
  }
  return drawn;
}

TimelineRow row_of(const MatchedJob& matched, std::size_t number, Span window) {
  const Trace& trace = matched.job.traces[number];
  std::vector<Span> waits;
  std::array<std::vector<Span>, 2> transfers;  // Those that are not split, and the others.
  for (std::size_t call = 0; call < trace.calls.size(); ++call) {
    waits.push_back(matched.wait_of(number, call));
    transfers.at(matched.waits[number][call].is_split ? 1 : 0)
        .push_back(matched.transfer_of(number, call));
  }
  return {trace.rank.value_or(0),
          trace.host,
          as_drawn(compute_of(trace), window),
          as_drawn(Spans(waits), window),
          as_drawn(Spans(transfers[1]), window),
          as_drawn(Spans(transfers[0]), window)};
}

}  // namespace

void add_timeline(const MatchedJob& matched, Diagnosis& diagnosis) {
  const std::vector<Trace>& traces = matched.job.traces;
  const std::vector<double> offsets = clock_offsets(matched);
  JobTimeline& timeline = diagnosis.timeline;
  timeline.steps = steps_to_draw(traces.front(), diagnosis.steps);
  const std::set<std::size_t> drawn = traces_to_draw(diagnosis);
  std::optional<Span> window;
  const auto cover = [&](Span span, double offset_us) {
    span = {span.start_us + offset_us, span.end_us + offset_us};
    window = window.value_or(span).widened_to(span);
  };
  for (const std::size_t number : drawn) {
    for (const TracedCall& call : traces[number].calls) {
      if (call.is_timed &&
          (call.step == kNoStep || std::ranges::count(timeline.steps, call.step) > 0)) {
        cover(call.span(), offsets[number]);
      }
    }
  }
  if (!window) {
    return;
  }
  for (const int step : timeline.steps) {
    cover(traces.front().steps.at(step), 0);
  }
  timeline.length_us = window->length();
  timeline.rows = mapped(drawn, [&](std::size_t number) {
    return row_of(matched, number,
                  {window->start_us - offsets[number], window->end_us - offsets[number]});
  });
}

}  // namespace collbench
