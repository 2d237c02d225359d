#include "collbench/base/text.hpp"
#include "collbench/results/columns.hpp"
#include "collbench/results/ranking.hpp"
#include "collbench/results/table.hpp"
#include "collbench/results/warnings.hpp"

namespace collbench {
namespace {

// A layout and a trace are tuned by their strategy, and a model's step by DDP's buckets.
std::string_view baseline_name(const CaseId& id) {
  return is_trace(id)                ? "the trace as recorded"
         : id.kind == CaseKind::step ? "DDP's default"
                                     : kGrouped.name;
}

std::string strategy_label(const CaseId& id) {
  const std::string flags = launch_flags(id);
  return flags.substr(flags.find(' ') + 1);
}

std::string remark_on(const CaseRecord& ranked) {
  // Noise that can hide a gap this wide must not read as a tie.
  constexpr double kWideGap = 1.25;
  if (!ranked.within_noise_of_best) {
    return "";
  }
  return ranked.metrics["ratio_to_best"] > kWideGap ? "unclear: the rounds disagree"
                                                    : "within noise of the best";
}

std::string ratio_text(std::optional<double> ratio) {
  return ratio ? fmt::format("{:.2f}x", *ratio) : kUndefined;
}

// A trace's ranking also says how many times as fast each way is as the calls that were recorded.
void add_gains(std::vector<Cells>& rows, const std::vector<CaseRecord>& ranked) {
  constexpr std::ptrdiff_t kColumn = 4;
  const auto recorded = std::ranges::find_if(
      ranked, [](const CaseRecord& each) { return is_trace(each.id) && is_baseline(each.id); });
  if (recorded == ranked.end()) {
    return;
  }
  auto row = rows.begin();
  row->insert(row->begin() + kColumn, "gain over each");
  for (const CaseRecord& each : ranked) {
    const auto gain = speedup_of(each, *recorded);
    ++row;
    row->insert(row->begin() + kColumn, gain ? ratio_text(gain->factor) : kUndefined);
  }
}

std::string ranking_table(std::span<const CaseRecord> results) {
  const auto place_of = [](const CaseRecord& each) { return each.metrics["place"]; };
  std::vector<CaseRecord> ranked =
      filtered(results, [&](auto& each) { return place_of(each) > 0; });
  if (ranked.empty()) {
    return "";
  }
  std::ranges::sort(ranked, {}, place_of);
  const TimeUnit unit = unit_for(ranked.front().id, ranked.front().time_us);
  std::vector<Cells> rows{
      {"#", "strategy", unit.heading("latency"), "vs best", "extra memory", "copying"}};
  bool packs_in_cache = false;
  for (const CaseRecord& each : ranked) {
    const auto copying = each.metrics["copy_pct"];
    rows.push_back({std::to_string(rows.size()), strategy_label(each.id), unit.figure(each.time_us),
                    ratio_text(each.metrics["ratio_to_best"]),
                    short_bytes(each.metrics["extra_bytes"].value_or(0)),
                    copying ? fmt::format("{:.0f}%", *copying) : kUndefined, remark_on(each)});
    packs_in_cache |=
        std::ranges::count(each.warnings, in_cache_warning().kind, &Warning::kind) > 0;
  }
  add_gains(rows, ranked);
  const std::size_t rounds = ranked.front().round_median_us.size();
  return fmt::format(
      "\n  ranking, from {}\n{}{}",
      rounds > 1 ? count_of(rounds, "interleaved round") : "one round, so drift may favour some",
      in_columns(rows, 2, "  "),
      packs_in_cache ? "  these tensors fit in the GPU's L2 cache, which flatters packing\n" : "");
}

std::string against_baseline(const CaseRecord& result, const CaseRecord* baseline) {
  const std::string_view name = baseline_name(result.id);
  if (baseline == &result) {
    return summarize(result.round_median_us).interval
               ? fmt::format("none: nothing was found faster than {} beyond noise", name)
               : "none: fewer than 6 rounds cannot tell a gain from noise; raise -n";
  }
  const auto gain = baseline == nullptr ? std::nullopt : speedup_of(result, *baseline);
  if (!gain || !gain->interval) {
    return fmt::format("unknown, since {} was filtered out or has no time", name);
  }
  return fmt::format("{:.2f}x the speed of {} (95% interval {:.2f} to {:.2f})", gain->factor, name,
                     gain->interval->low, gain->interval->high);
}

std::string order_caution(const Advice& advice, double least) {
  return fmt::format(
      "NCCL_LAUNCH_ORDER_IMPLICIT slowed {} here, by at most the {} us that its launch took; {}",
      baseline_name(advice.pick->id), figure(advice.baseline->launch_us),
      least > 1 ? fmt::format("without it the gain is at least {:.2f}x", least)
                : "that could be the whole gain, so time each of the two in a run of its own");
}

// What a job would have to do to its runs of calls.
std::string fusion_text(const CaseId& id) {
  if (id.strategy == kHybrid.name) {
    return fmt::format("in each run, pack the calls under {} into one, and group the others",
                       id.setting("pack_below"));
  }
  if (id.strategy == kBucketed.name) {
    return fmt::format("pack each run's calls into buckets of {}", id.setting("bucket"));
  }
  return id.strategy == kFlat.name ? "pack each run into one call, whatever its size"
                                   : "launch each run as one group, without packing";
}

std::string bucket_advice(const Advice& advice) {
  const CaseId& pick = advice.pick->id;
  // The frameworks' bucket sizes are for gradients, so they concern only a reduction.
  const bool reduces = !pick.setting("op").empty();
  const CaseRecord* const bucketed = pick.number("bucket") ? advice.pick
                                     : reduces             ? advice.bucketed
                                                           : nullptr;
  if (bucketed == nullptr || !is_worth_advising(*bucketed, advice.baseline)) {
    return "";
  }
  const TunedLaunch launch = tuned_launch(*bucketed, nullptr);
  std::string text = advice_line(
      "bucket", fmt::format("bucket_cap_mb={} (PyTorch DDP), reduce_bucket_size={} (DeepSpeed){}",
                            *launch.bucket_cap_mb, *launch.reduce_bucket_size,
                            reduces ? "" : "; but tune those on the gradients' collective"));
  if (const CaseId& id = bucketed->id;
      id.is_default("streams") && id.number("bucket") >= id.tensor_bytes) {
    const bool is_step = pick.kind == CaseKind::step;
    text += advice_line(
        "", fmt::format("the {} fits in one bucket, so any larger size is the same{}",
                        is_step ? "model" : "layout", is_step ? "" : ", and so is flat"));
  }
  if (bucketed != advice.pick) {
    text += advice_line("", fmt::format("if a bucket size is the only choice; {}",
                                        against_baseline(*bucketed, advice.baseline)));
  }
  return text;
}

std::string advice_text(std::span<const CaseRecord> results, const Search& search) {
  const Advice advice = advice_from(results, search);
  const auto ran = std::ranges::count(search.trials, "", &Trial::reason);
  std::string text =
      search.trials.empty()
          ? "\n  tuning, with every candidate measured in full\n"
          : fmt::format("\n  tuning, among {}; any times above are from fresh samples\n",
                        count_of(ran, "candidate"));
  const auto add = [&](std::string_view topic, std::string_view fact) {
    text += advice_line(topic, fact);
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
  const CaseId& pick = advice.pick->id;
  if (is_trace(pick)) {
    if (!is_baseline(pick)) {
      add("fuse", fusion_text(pick));
      add("", fmt::format("that leaves {} of {}, if a group counts as one",
                          pick.collectives.value(), count_of(pick.tensors, "call")));
      add("caution", kFusionCaveat);
    }
    return text;
  }
  if (pick.kind == CaseKind::step && !pick.number("bucket")) {
    add("bucket", "leave bucket_cap_mb unset");
    return text;
  }
  text += bucket_advice(advice);
  if (advice.floor != nullptr && advice.floor != advice.pick &&
      is_worth_advising(*advice.floor, advice.baseline)) {
    add("floor", fmt::format("contiguous, if the tensors can be stored flat; {}",
                             against_baseline(*advice.floor, advice.baseline)));
  }
  return text;
}

}  // namespace

std::string advice_line(std::string_view topic, std::string_view fact) {
  return fmt::format("  {:<9} {}\n", topic, fact);
}

std::string ranking_text(std::span<const CaseRecord> results, const std::optional<Search>& search) {
  const std::string table = ranking_table(results);
  if (search) {
    return table + advice_text(results, *search);
  }
  const auto fuses = [](const CaseRecord& each) {
    return is_trace(each.id) && each.id.strategy != kTraceStrategy;
  };
  return table.empty() || std::ranges::none_of(results, fuses)
             ? table
             : fmt::format("{}  {}\n", table, kFusionCaveat);
}

}  // namespace collbench
