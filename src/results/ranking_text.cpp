#include "collbench/results/ranking_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/ranking.hpp"

namespace collbench {
namespace {

std::string strategy_label(const CaseId& id) {
  const std::string flags = launch_flags(id);
  return flags.substr(flags.find(' ') + 1);
}

std::string_view remark_on(const Standing& standing) {
  // Noise that can hide a gap this wide must not read as a tie.
  constexpr double kWideGap = 1.25;
  if (!standing.is_within_noise) {
    return "";
  }
  return standing.ratio_to_best > kWideGap ? "  unclear: the rounds disagree"
                                           : "  within noise of the best";
}

std::string ranking_table(const std::vector<const CaseResult*>& ranked) {
  if (ranked.empty()) {
    return "";
  }
  std::size_t width = std::string_view("strategy").size();
  for (const CaseResult* const result : ranked) {
    width = std::max(width, strategy_label(result->id).size());
  }
  const auto line = [&](const auto& place, std::string_view strategy, std::string_view latency,
                        std::string_view ratio, std::string_view memory, std::string_view copying,
                        std::string_view remark) {
    return fmt::format("  {:>2}  {:<{}}  {:>10}  {:>7}  {:>12}  {:>7}{}\n", place, strategy, width,
                       latency, ratio, memory, copying, remark);
  };
  const std::size_t rounds = ranked.front()->measurement->round_median_us.size();
  std::string text =
      fmt::format("\n  ranking, from {}\n", rounds > 1 ? count_of(rounds, "interleaved round")
                                                       : "one round, so drift may favour some");
  text += line("#", "strategy", "latency us", "vs best", "extra memory", "copying", "");
  for (const CaseResult* const result : ranked) {
    const Standing& standing = *result->standing;
    const Measurement& measurement = *result->measurement;
    text +=
        line(standing.place, strategy_label(result->id), figure(median(measurement.samples_us)),
             standing.ratio_to_best ? fmt::format("{:.2f}x", *standing.ratio_to_best) : kUndefined,
             short_bytes(static_cast<double>(measurement.extra_bytes)),
             fmt::format("{:.0f}%", 100 * measurement.copy_share.value_or(0)), remark_on(standing));
  }
  if (std::ranges::any_of(ranked, [](auto* each) { return each->measurement->packs_in_cache; })) {
    text += "      these tensors fit in the GPU's L2 cache, which flatters packing\n";
  }
  return text;
}

std::string against_baseline(const CaseResult& result, const CaseResult* baseline) {
  const std::string_view name = tuning_terms(result.id).baseline;
  if (baseline == &result) {
    return summarize(result.measurement->round_median_us).interval
               ? fmt::format("none: nothing was found faster than {} beyond noise", name)
               : "none: fewer than 6 rounds cannot tell a gain from noise; raise -n";
  }
  const auto gain =
      baseline == nullptr ? std::nullopt : speedup_of(*result.measurement, *baseline->measurement);
  if (!gain || !gain->interval) {
    return fmt::format("unknown, since {} was filtered out or has no time", name);
  }
  return fmt::format("{:.2f}x the speed of {} (95% interval {:.2f} to {:.2f})", gain->factor, name,
                     gain->interval->low, gain->interval->high);
}

std::string order_caution(const Advice& advice, double least) {
  return fmt::format(
      "NCCL_LAUNCH_ORDER_IMPLICIT slowed {} here, by at most the {} us that its launch took; {}",
      tuning_terms(advice.pick->id).baseline, figure(advice.baseline->measurement->launch_us),
      least > 1 ? fmt::format("without it the gain is at least {:.2f}x", least)
                : "that could be the whole gain, so time each of the two in a run of its own");
}

bool is_one_bucket(const CaseId& id) {
  return id.streams == 1 && id.bucket_bytes >= message_bytes(id.operations(), id.ranks);
}

std::string advice_text(std::span<const CaseResult> results, const Search& search) {
  const Advice advice = advice_from(results, search);
  const auto ran = std::ranges::count(search.trials, "", &Trial::reason);
  std::string text =
      search.trials.empty()
          ? "\n  tuning, with every candidate measured in full\n"
          : fmt::format("\n  tuning, among {}; any times above are from fresh samples\n",
                        count_of(static_cast<std::uint64_t>(ran), "candidate"));
  const auto add = [&](std::string_view topic, std::string_view fact) {
    text += fmt::format("  {:<9} {}\n", topic, fact);
  };
  const auto failed =
      std::ranges::find_if(search.trials, [](const Trial& each) { return !each.reason.empty(); });
  if (failed != search.trials.end()) {
    add("left out", fmt::format("{}, such as {}: {}", std::ssize(search.trials) - ran,
                                strategy_label(failed->id), failed->reason));
  }
  if (advice.pick == nullptr) {
    add("use", "nothing: every candidate was filtered out or could not be measured");
    return text;
  }
  add("use", launch_flags(advice.pick->id));
  add("gain", against_baseline(*advice.pick, advice.baseline));
  if (const auto least = least_speedup(advice, search)) {
    add("caution", order_caution(advice, *least));
  }
  // Those two settings are for gradients.
  const bool reduces = describe(advice.pick->id.collective).reduces;
  if (advice.pick->id.step && !advice.pick->id.bucket_bytes) {
    add("bucket", "leave bucket_cap_mb unset");
    return text;
  }
  const CaseResult* const bucketed = advice.pick->id.bucket_bytes ? advice.pick
                                     : reduces                    ? advice.bucketed
                                                                  : nullptr;
  if (bucketed != nullptr && is_worth_advising(*bucketed, advice.baseline)) {
    const FrameworkBucket bucket = framework_bucket(bucketed->id);
    add("bucket", fmt::format("bucket_cap_mb={} (PyTorch DDP), reduce_bucket_size={} (DeepSpeed){}",
                              bucket.bucket_cap_mb, bucket.reduce_bucket_size,
                              reduces ? "" : "; but tune those on the gradients' collective"));
    if (is_one_bucket(bucketed->id)) {
      add("", tuning_terms(bucketed->id).one_bucket);
    }
    if (bucketed != advice.pick) {
      add("", fmt::format("if a bucket size is the only choice; {}",
                          against_baseline(*bucketed, advice.baseline)));
    }
  }
  if (advice.floor != nullptr && advice.floor != advice.pick &&
      is_worth_advising(*advice.floor, advice.baseline)) {
    add("floor", fmt::format("contiguous, if the tensors can be stored flat; {}",
                             against_baseline(*advice.floor, advice.baseline)));
  }
  return text;
}

}  // namespace

std::string comparison_text(std::span<const CaseResult> results, const Comparison& comparison) {
  return ranking_table(by_place(results)) +
         (comparison.search ? advice_text(results, *comparison.search) : "");
}

}  // namespace collbench
