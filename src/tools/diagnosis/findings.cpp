// Divides the exposed communication among its causes. Each cause takes its part out of what is
// left.

#include "collbench/results/figure.hpp"
#include "collbench/sources/traces/activity.hpp"
#include "collbench/tools/diagnosis/slowness.hpp"
#include "collbench/tools/diagnosis/stages.hpp"

namespace collbench {
namespace {

// These three are shares of a step.
constexpr double kLeastFault = 0.02;
constexpr double kLeastCost = 0.05;
constexpr double kHarmlessExposure = 0.1;
constexpr std::size_t kMostNamedRanks = 4;

// A call of unknown size is taken for a small one if it is as brief as those are on GPUs.
bool is_small(const CallKind& kind) {
  constexpr double kBriefUs = 50;
  return !kind.example.is_barrier && kind.ranks != 1 &&
         (kind.bytes ? *kind.bytes < kSmallCallBytes
                     : kind.example.is_timed && kind.alone_us() < kBriefUs);
}

bool is_unaligned(const CallKind& kind) {
  const TracedCall& call = kind.example;
  const Collective& collective = describe(call.collective);
  return is_large(kind) && collective.sharded && !collective.takes_matrix &&
         call.count * info(call.dtype.value()).bytes % kShardAlignment != 0;
}

std::string activity_text(const LateRank& late, std::string_view period) {
  const bool is_event = late.activity != kGpuCompute && late.activity != kUntraced;
  return late.activity.empty() ? ""
                               : fmt::format(" Its time in {} is {} longer than theirs {}.",
                                             is_event ? quote(late.activity) : late.activity,
                                             duration_text(late.activity_us), period);
}

std::string_view straggler_remedy(const LateRank& late) {
  if (late.activity == kGpuCompute) {
    return "Its GPU is slower or has more work. Check its clocks and temperature with nvidia-smi "
           "-q, run bench_check on its host, and balance sequence lengths or pipeline stages.";
  }
  if (lower_case(late.activity).find("dataloader") != std::string::npos) {
    return "Its input is late. Check that host's storage and CPU load, and raise num_workers or "
           "prefetch_factor.";
  }
  return "If it has more to do, such as a longer pipeline stage, a busier expert or the logging, "
         "even the work out. Otherwise check its host's CPU load, binding and input, and exclude a "
         "host that stays slow.";
}

class FindingList {
 public:
  explicit FindingList(Diagnosis& diagnosis)
      : diagnosis_(&diagnosis),
        ranks_(static_cast<double>(diagnosis.ranks.size())),
        wait_left_us_(diagnosis.mean_of(&RankUsage::exposed_wait_us)) {
    for (const CallKind& kind : diagnosis.kinds) {
      left_us_[&kind] = sum_of(kind.on_ranks, &CallKind::OnRank::exposed_us) / ranks_;
    }
  }

  // Ranks that are late together hold a step up only once.
  void add_stragglers() {
    const std::vector<LateRank>& all = diagnosis_->stragglers;
    if (all.empty()) {
      return;
    }
    const LateRank& worst = all.front();
    std::string text = fmt::format("The others wait for {}. It arrives {} late at {} of {}",
                                   rank_text(worst.rank, worst.host), duration_text(worst.late_us),
                                   worst.late_calls, count_of(worst.calls, "call"));
    if (diagnosis_->steps > 0) {
      text += fmt::format(", in {} of {}", worst.late_steps, count_of(diagnosis_->steps, "step"));
    }
    text += "." + activity_text(worst, diagnosis_->period());
    if (all.size() > 1) {
      const auto others = mapped(std::span(all).subspan(1), [](const LateRank& late) {
        return fmt::format("{} ({})", rank_text(late.rank, late.host), duration_text(late.late_us));
      });
      text += fmt::format(" They also wait for {}.", first_few(others, kMostNamedRanks));
    }
    if (!diagnosis_->missing_ranks.empty()) {
      text += " It may itself be waiting for a rank that has no trace.";
    }
    add("straggler", worst.cost_us, text, straggler_remedy(worst));
    wait_left_us_ -= worst.cost_us * (1 - static_cast<double>(all.size()) / ranks_);
  }

  // Unaligned calls are blamed on their sizes, unless aligned ones are slow as well.
  void add_slow_transfers() {
    const auto suffers = [&](const CallKind& kind) {
      return !diagnosis_->uses_gloo && is_unaligned(kind);
    };
    if (Slowness(*diagnosis_, std::not_fn(suffers)).cost_us > kLeastFault * diagnosis_->step_us) {
      const Slowness slow = take(Slowness(*diagnosis_, is_large));
      add("slow_network", slow.cost_us, "The network is slow: " + slow.text,
          "Run bench_check on these hosts to find the link at fault. If it passes, compare the "
          "job's NCCL variables with the benchmark's, and look for other traffic on its links.");
      return;
    }
    const auto unaligned = filtered(diagnosis_->kinds, suffers);
    const Slowness slow = take(Slowness(*diagnosis_, suffers));
    const std::string_view remedy =
        "Pad each shard to a multiple of 16 bytes, since NCCL uses its widest loads only there. To "
        "measure the gain, give the collective's benchmark both sizes.";
    if (slow.cost_us > kLeastFault * diagnosis_->step_us) {
      add("unaligned_sizes", slow.cost_us,
          "Calls whose shards are no multiple of 16 bytes are slow: " + slow.text, remedy);
    } else if (!unaligned.empty() && !std::ranges::all_of(unaligned, [](const CallKind& kind) {
                 return kind.is_split && kind.expected_us;
               })) {
      add("unaligned_sizes", std::nullopt,
          fmt::format(
              "{:.4g} calls {} have shards that are no multiple of 16 bytes, such as {}. The "
              "traces do not show what that costs.",
              sum_of(unaligned, &CallKind::per_step), diagnosis_->period(),
              unaligned.front().text()),
          remedy);
    }
  }

  // Fused, their bytes would still have to move, at best as fast as those of the job's large calls.
  // A call that is not split may be a long wait, so it counts only for its median.
  void add_small_calls() {
    constexpr double kMany = 10;
    double bytes_per_us = 0;
    for (const CallKind& kind : diagnosis_->kinds) {
      if (is_large(kind) && holds_all_ranks(kind.example) && kind.alone_us() > 0) {
        bytes_per_us = std::max(bytes_per_us, *kind.bytes / kind.alone_us());
      }
    }
    double calls = 0;
    std::map<const CallKind*, double> costs;
    for (const CallKind& kind : diagnosis_->kinds) {
      if (is_small(kind) && !kind.example.has_peer()) {
        const double count = sum_of(kind.on_ranks, &CallKind::OnRank::calls) / ranks_;
        const double start_up =
            kind.alone_us() - (bytes_per_us > 0 ? kind.bytes.value_or(0) / bytes_per_us : 0);
        calls += count;
        costs[&kind] = std::clamp(count * start_up, 0.0, std::max(left_us_[&kind], 0.0));
      }
    }
    const double cost_us = sum_of(costs, [](const auto& each) { return each.second; });
    const std::string_view remedy =
        "Fuse them, with larger buckets or by flattening their tensors. bench_step --trace TRACE "
        "--tune measures the gain.";
    const std::string text =
        fmt::format("There are many small calls: {:.4g} {} are under {}.", calls,
                    diagnosis_->period(), short_bytes(kSmallCallBytes, false));
    if (diagnosis_->is_timed && calls >= kMany && cost_us > kLeastFault * diagnosis_->step_us) {
      std::ranges::for_each(costs, [&](const auto& each) { left_us_[each.first] -= each.second; });
      add("small_calls", cost_us, text, remedy);
    } else if (!diagnosis_->is_timed && diagnosis_->steps > 0 && calls >= kMany) {
      add("small_calls", std::nullopt, text + " The traces do not show what that costs.", remedy);
    }
  }

  void add_other_waits() {
    if (wait_left_us_ > kLeastCost * diagnosis_->step_us) {
      add("waiting", wait_left_us_,
          "The ranks wait for each other, and no straggler explains it." + diagnosis_->longest_wait,
          "For one long wait, --step with its step's number shows what the late rank did. "
          "Otherwise even out the ranks' batches, or in a pipeline use more microbatches to shrink "
          "the bubble.");
    }
  }

  void add_other_transfers() {
    std::array<double, 2> costs_us{};  // Of the calls that are not split, and of the others.
    for (const auto& [kind, left_us] : left_us_) {
      costs_us.at(kind->is_split && diagnosis_->has_compute ? 1 : 0) += left_us;
    }
    if (costs_us[0] > kLeastCost * diagnosis_->step_us) {
      add_unexplained(costs_us[0]);
    }
    if (costs_us[1] <= kLeastCost * diagnosis_->step_us) {
      return;
    }
    if (costs_us[1] > diagnosis_->mean_of(&RankUsage::free_compute_us)) {
      add("network_bound", costs_us[1],
          "The transfers outlast all the compute that could hide them." + largest_text(),
          "Send less, with a 16-bit type or gradient accumulation, keep the busiest groups within "
          "a node, or use a faster network.");
    } else {
      add("poor_overlap", costs_us[1],
          "The overlap is poor: transfers run while nothing is computed." + largest_text(),
          "Start calls earlier and wait for them later: smaller DDP buckets, FSDP's prefetching, "
          "or async_op=True. bench_step --overlap shows how much can be hidden.");
    }
  }

 private:
  void add(std::string_view kind, std::optional<double> cost_us, std::string summary,
           std::string_view remedy) {
    diagnosis_->findings.push_back({kind, cost_us, std::move(summary), std::string(remedy)});
  }

  // The other ranks spend the slow ones' excess in waiting for them.
  Slowness take(Slowness slow) {
    wait_left_us_ -= slow.cost_us;
    for (const auto& [kind, excess_us] : slow.by_kind) {
      left_us_[kind] -= excess_us / ranks_;
      wait_left_us_ += excess_us / ranks_;
    }
    return slow;
  }

  const CallKind& costliest() const {
    return *std::ranges::max_element(left_us_, {}, [](const auto& each) {
              return each.second;
            })->first;
  }

  std::string largest_text() const {
    const CallKind& kind = costliest();
    const auto busbw = kind.busbw();
    const std::string rate =
        busbw ? fmt::format(", at a bus bandwidth of {} GB/s", figure(busbw)) : "";
    std::string_view verdict;
    if (!diagnosis_->has_benchmark) {
      verdict = " A sweep given to --against tells whether that is slow.";
    } else if (kind.expected_us && is_large(kind) && slow_ranks_of(kind).empty()) {
      verdict = " The benchmark is not much faster.";
    }
    return fmt::format(" The costliest is {}{}.{}", kind.text(), rate, verdict);
  }

  void add_unexplained(double cost_us) {
    const CallKind& kind = costliest();
    const std::string most = fmt::format(
        "The costliest is {}, at {} a call{}.", kind.text(),
        duration_text(kind.is_split ? kind.alone_us() : kind.time_us),
        kind.expected_us ? ", where the benchmark gives " + duration_text(*kind.expected_us) : "");
    if (kind.is_split) {
      add("communication", cost_us,
          "Transfers take this long, and compute may hide some of it. " + most,
          "A flight recorder has no compute. Profiler traces show what is exposed.");
    } else {
      add("communication", cost_us,
          "Calls take this long, in waiting for other ranks or in moving data. " + most,
          diagnosis_->missing_ranks.empty()
              ? "They could not be matched across the ranks, as the warnings say."
              : "Give the traces of all ranks, for the same steps, to tell the two apart.");
    }
  }

  Diagnosis* diagnosis_;
  double ranks_;
  // These are means over the ranks, and not yet explained.
  double wait_left_us_;
  std::map<const CallKind*, double> left_us_;
};

JobFinding lack_of_times(const Diagnosis& diagnosis) {
  if (diagnosis.job_ranks == 1) {
    return {"none", {}, "Communication is not your problem: the job has one rank."};
  }
  const bool is_recorder = diagnosis.format == TraceFormat::flight_recorder && !diagnosis.uses_gloo;
  return {
      "no_times",
      {},
      "The traces do not say how long the calls took, so no cause can be named.",
      fmt::format("{} with torch.profiler, with record_shapes=True{}.",
                  is_recorder ? "Run the job with TORCH_NCCL_ENABLE_TIMING=1, or record" : "Record",
                  diagnosis.uses_gloo ? "" : " and ProfilerActivity.CUDA")};
}

}  // namespace

void add_findings(Diagnosis& diagnosis) {
  std::vector<JobFinding>& findings = diagnosis.findings;
  FindingList list(diagnosis);
  list.add_stragglers();
  list.add_slow_transfers();
  list.add_small_calls();
  list.add_other_waits();
  list.add_other_transfers();
  if (!diagnosis.is_timed) {
    findings.insert(findings.begin(), lack_of_times(diagnosis));
    return;
  }
  std::ranges::stable_sort(findings, std::greater(), &JobFinding::cost_us);
  const double exposed_us = diagnosis.mean_of(&RankUsage::exposed_us);
  const bool has_fault = std::ranges::any_of(findings, [](const JobFinding& each) {
    return each.kind == "straggler" || each.kind == "slow_network";
  });
  if (!has_fault && exposed_us < kHarmlessExposure * diagnosis.step_us) {
    findings = {
        {"none",
         {},
         fmt::format("Communication is not your problem: it holds {} up for {:.1f}% of the time.",
                     diagnosis.ranks.size() == 1 ? "this rank" : "a rank",
                     100 * exposed_us / diagnosis.step_us),
         diagnosis.missing_ranks.empty()
             ? "Look at the compute and the input pipeline."
             : "Look at the compute and the input pipeline. A straggler's own trace looks like "
               "this too, and only the other ranks' traces show one."}};
  } else if (findings.empty() || !findings.front().cost_us) {
    findings.insert(findings.begin(),
                    {"communication", exposed_us,
                     "Communication is exposed, with no one cause that takes 5% of the time.",
                     "Start with the longest calls in the table."});
  }
}

}  // namespace collbench
