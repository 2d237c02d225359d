// Matches a job's calls, splits their times, and runs the other stages.
#include <set>

#include "collbench/results/figure.hpp"
#include "collbench/results/statistics.hpp"
#include "collbench/tools/diagnosis/stages.hpp"

namespace collbench {
namespace {

std::set<int> steps_with_calls(const Trace& trace) {
  std::set<int> steps;
  for (const TracedCall& call : trace.calls) {
    steps.insert(call.step);
  }
  steps.erase(kNoStep);
  return steps;
}

// Ranks that were profiled on demand can have started in different steps. Returns the number
// of steps that all traces have.
std::size_t keep_common_steps(TracedJob& job, LeftOut& left_out) {
  std::set<int> common = steps_with_calls(job.traces.front());
  for (const Trace& trace : job.traces) {
    const std::set<int> own = steps_with_calls(trace);
    const bool had_any = !common.empty() || !own.empty();
    std::erase_if(common, [&](int step) { return !own.contains(step); });
    if (had_any && common.empty()) {
      throw InputError(
          "{} does not share a profiler step with {} and the others, so they are of different jobs "
          "or of different stretches of one; give the traces of one run",
          quote(trace.path), quote(job.traces.front().path));
    }
  }
  for (Trace& trace : job.traces) {
    const std::set<int> own = steps_with_calls(trace);
    std::erase_if(trace.steps, [&](const auto& step) {
      return common.empty() || (own.contains(step.first) && !common.contains(step.first));
    });
    std::erase_if(trace.calls, [&](const TracedCall& call) {
      const bool is_outside = !common.empty() && !common.contains(call.step);
      if (is_outside) {
        left_out.add("calls outside the steps that all traces have", trace.bytes_of(call));
      }
      return is_outside;
    });
  }
  return common.size();
}

// A recorder whose buffer has wrapped starts at another time on each stage of a pipeline, and
// messages have no numbers that both ends share. Returns whether any were given up for that.
bool drop_messages_of_wrapped_recorders(MatchedJob& matched) {
  return std::ranges::any_of(matched.job.traces, &Trace::lacks_its_start) &&
         std::erase_if(matched.channels, std::mem_fn(&Channel::has_peers)) > 0;
}

// The last rank to arrive waits for nobody, so the shortest duration is the transfer. Both ends of
// a message can be waiting for third ranks in the same launch, so it takes the shortest of its
// size.
void split_calls(MatchedJob& matched) {
  matched.waits = mapped(matched.job.traces, [](const Trace& trace) {
    return std::vector<CallWait>(trace.calls.size());
  });
  for (const Channel& channel : matched.channels) {
    std::map<std::uint64_t, double> shortest;
    const auto key_of = [&](std::size_t turn) {
      return channel.has_peers && channel.is_complete()
                 ? call_at(matched.job, channel.sides.front(), turn).count
                 : turn;
    };
    for (std::size_t turn = 0; turn < channel.turns(); ++turn) {
      for (const double duration : matched.durations_of(channel, turn)) {
        double& known = shortest.try_emplace(key_of(turn), duration).first->second;
        known = std::min(known, duration);
      }
    }
    for (std::size_t turn = 0; turn < channel.turns(); ++turn) {
      const std::vector<double> durations = matched.durations_of(channel, turn);
      for (std::size_t side = 0; side < durations.size(); ++side) {
        matched.waits[channel.sides[side].trace][channel.sides[side].calls[turn]] = {
            static_cast<float>(durations[side] - shortest[key_of(turn)]), channel.is_complete()};
      }
    }
  }
}

// Without durations, lateness cannot be told from a clock that is ahead. It is still a lead.
void note_late_issue(const MatchedJob& matched, std::vector<std::string>& notes) {
  constexpr double kLeastLagUs = 5000;
  std::vector<std::vector<double>> lags(matched.job.traces.size());
  for (const Channel& channel : matched.channels) {
    for (std::size_t turn = 0; turn < channel.turns() && channel.sides.size() > 1; ++turn) {
      std::vector<double> times = mapped(channel.sides, [&](const Channel::Side& side) {
        return call_at(matched.job, side, turn).start_us;
      });
      std::ranges::sort(times);
      for (const Channel::Side& side : channel.sides) {
        lags[side.trace].push_back(call_at(matched.job, side, turn).start_us -
                                   times[(times.size() - 1) / 2]);
      }
    }
  }
  const auto typical =
      mapped(lags, [](const auto& each) { return each.empty() ? 0 : median(each); });
  if (const auto most = std::ranges::max_element(typical); *most > kLeastLagUs) {
    notes.push_back(fmt::format(
        "by the hosts' clocks, rank {} issues its calls {} after the others; that is lateness only "
        "if those clocks agree, which the traces cannot show",
        matched.job.traces[static_cast<std::size_t>(most - typical.begin())].rank.value_or(0),
        duration_text(*most)));
  }
}

void add_notes(const MatchedJob& matched, LeftOut left_out, Diagnosis& diagnosis) {
  const TracedJob& job = matched.job;
  std::vector<std::string>& notes = diagnosis.notes;
  if (job.traces.size() == 1 && job.ranks != 1) {
    notes.emplace_back(
        "one rank's times include its waits for the others; it takes all ranks' traces to tell a "
        "straggler from a slow network");
  } else if (!diagnosis.missing_ranks.empty()) {
    diagnosis.warnings.push_back(fmt::format(
        "there is no trace of {}, so a wait for it looks like a transfer, and it cannot be named",
        list_ranks(diagnosis.missing_ranks)));
  }
  if (job.traces.size() > 1 && std::ranges::any_of(matched.channels, &Channel::is_assumed)) {
    notes.emplace_back(
        "the traces do not name each call's group, so the split into waiting and transfer rests on "
        "inferred groups; stragglers are found without them");
  }
  if (!diagnosis.is_timed && diagnosis.format == TraceFormat::flight_recorder) {
    note_late_issue(matched, notes);
  }
  double bytes = 0;
  std::size_t untimed = 0;
  std::size_t unsized = 0;
  for (const Trace& trace : job.traces) {
    left_out.add(trace.left_out);
    for (const TracedCall& call : trace.calls) {
      bytes += trace.bytes_of(call).value_or(0);
      unsized += call.has_count || call.is_barrier ? 0 : 1;
      untimed += !call.is_timed && trace.group_of(call).size != 1 ? 1 : 0;
    }
  }
  if (diagnosis.is_timed && untimed > 0) {
    notes.push_back(fmt::format("no time is recorded for {}, such as those that had not ended",
                                count_of(untimed, "call")));
  }
  if (unsized > 0) {
    notes.push_back(fmt::format("no size is recorded for {}; profile with record_shapes=True",
                                count_of(unsized, "call")));
  }
  append(notes, left_out.notes(bytes));
}

}  // namespace

Span MatchedJob::wait_of(std::size_t trace, std::size_t call) const {
  const double start = job.traces[trace].calls[call].start_us;
  return {start, start + waits[trace][call].wait_us};
}

Span MatchedJob::transfer_of(std::size_t trace, std::size_t call) const {
  const double end = job.traces[trace].calls[call].span().end_us;
  return {std::min(wait_of(trace, call).end_us, end), end};
}

std::vector<double> MatchedJob::durations_of(const Channel& channel, std::size_t turn) const {
  std::vector<double> durations;
  for (const Channel::Side& side : channel.sides) {
    const TracedCall& call = call_at(job, side, turn);
    if (!call.is_timed) {
      return {};
    }
    durations.push_back(call.duration_us);
  }
  return durations;
}

const Spans& compute_of(const Trace& trace) {
  static const Spans none;
  return trace.activity ? trace.activity->compute : none;
}

bool holds_all_ranks(const TracedCall& call) {
  const Collective& collective = describe(call.collective);
  return !collective.rooted && !collective.has_peer && !collective.takes_matrix &&
         collective.id != CollectiveId::sendrecv && (call.count > 0 || !call.has_count);
}

double Diagnosis::mean_of(double RankUsage::*time) const {
  return sum_of(ranks, time) / static_cast<double>(ranks.size());
}

std::string duration_text(double time_us) {
  return TimeUnit::suiting(time_us).text(time_us);
}

std::string rank_text(int rank, const std::string& host) {
  return fmt::format("rank {}{}{}", rank, host.empty() ? "" : " on ", host);
}

Diagnosis diagnose(TracedJob job, const RunSet* benchmark) {
  if (job.is_step_file()) {
    throw InputError("{} is a step file, which has no times; give a job's profiler traces",
                     quote(job.traces.front().path));
  }
  LeftOut left_out;
  Diagnosis diagnosis{.format = job.traces.front().format,
                      .job_ranks = job.ranks,
                      .missing_ranks = job.missing_ranks(),
                      .steps = keep_common_steps(job, left_out),
                      .has_compute = job.traces.front().activity.has_value(),
                      .has_benchmark = benchmark != nullptr,
                      .uses_gloo = std::ranges::all_of(job.traces, &Trace::uses_gloo),
                      .notes = job.notes,
                      .warnings = job.warnings};
  diagnosis.is_timed = std::ranges::any_of(job.traces, [](const Trace& trace) {
    return std::ranges::any_of(trace.calls,
                               [](const TracedCall& call) { return call.duration_us > 0; });
  });
  MatchedJob matched{std::move(job)};
  LeftOut unmatched;
  matched.channels = match_ranks(matched.job, unmatched);
  const bool lacks_messages = drop_messages_of_wrapped_recorders(matched);
  require_one_run(matched);
  split_calls(matched);
  add_usage(matched, diagnosis);
  if (benchmark != nullptr) {
    add_expectations(*benchmark, diagnosis);
  }
  if (lacks_messages) {
    diagnosis.warnings.emplace_back(
        "the recorders have dropped entries, so sends and receives cannot be paired and no "
        "straggler is named; raise TORCH_NCCL_TRACE_BUFFER_SIZE, or use the profiler");
  } else {
    add_stragglers(matched, diagnosis);
  }
  add_findings(diagnosis);
  add_timeline(matched, diagnosis);
  add_notes(matched, std::move(left_out), diagnosis);
  if (matched.job.traces.size() > 1) {
    append(diagnosis.warnings, unmatched.counts("could not match"));
  }
  return diagnosis;
}

}  // namespace collbench
