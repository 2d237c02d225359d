#include "collbench/base/text.hpp"
#include "collbench/results/columns.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/library_tuning.hpp"
#include "collbench/results/ranking.hpp"

namespace collbench {
namespace {

std::string gain_text(const Speedup& gain) {
  return fmt::format("{:.3f}x (interval {:.3f} to {:.3f})", gain.factor, gain.interval->low,
                     gain.interval->high);
}

std::string sizes_table(std::span<const TunedSize> sizes) {
  const auto time_in_all = [](const TunedSize& size) { return size.calls * size.default_us; };
  const double total_us = sum_of(sizes, time_in_all);
  const bool has_uses = !sizes.front().default_uses.empty();
  std::vector<Cells> rows{{"size", has_uses ? "NCCL chose" : "", "fastest", "calls", "share",
                           "default us", "fastest us", "speed"}};
  for (const TunedSize& size : sizes) {
    const bool differs = !size.fastest.is_default() && size.speedup;
    rows.push_back({size.label, uses_text(size.default_uses),
                    differs ? size.fastest.text() : "the default",
                    fmt::format("{:.4g}", size.calls),
                    fmt::format("{:.1f}%", 100 * time_in_all(size) / total_us),
                    figure(size.default_us), figure(size.fastest_us),
                    differs ? fmt::format("{:.2f}x", size.speedup->factor) : kUndefined,
                    differs && !size.speedup->is_clear_gain() ? "within noise" : ""});
  }
  return in_columns(rows, 3, "  ");
}

std::string rules_text(const LibraryTuning& tuning) {
  if (tuning.is_by_size) {
    return "a choice for each size, in " + count_of(tuning.rules.size(), "row");
  }
  return joined(mapped(tuning.rules, [](const LibraryRule& rule) {
    return fmt::format("{} for {}", rule.choice.text(),
                       rule.kind.function.empty() ? "all other calls" : rule.kind.function);
  }));
}

}  // namespace

std::string uses_text(std::span<const LibraryUse> uses) {
  constexpr std::size_t kMostShown = 4;
  std::vector<std::string> distinct;
  append_new(distinct, mapped(uses, [](const LibraryUse& use) { return use.choice.text(); }));
  return first_few(distinct, kMostShown);
}

std::string use_text(const LibraryTuning& tuning) {
  return tuning.advises_change() ? rules_text(tuning) : "keep the defaults";
}

std::string verdict_text(const LibraryTuning& tuning) {
  if (tuning.has_failed) {
    return "none, since a case failed while the winner was being confirmed";
  }
  if (tuning.rules.empty()) {
    return tuning.takes_table ? "none: no choice was faster beyond noise"
                              : "none: one setting must serve all sizes here, and none was faster "
                                "on the whole beyond noise";
  }
  if (!tuning.gain || !tuning.gain->interval) {
    return "none: the rounds cannot tell a gain from noise";
  }
  const TimeUnit unit = TimeUnit::suiting(tuning.default_us);
  std::string text =
      fmt::format("{} for {}, from {} to {}", gain_text(*tuning.gain), tuning.workload,
                  unit.figure(tuning.default_us), unit.text(tuning.tuned_us));
  if (const auto& part = tuning.gain_where_changed) {
    text += fmt::format("; {} for the sizes that change", gain_text(*part));
  }
  return tuning.advises_change()
             ? text
             : fmt::format("within noise: {} gave {}", rules_text(tuning), text);
}

std::string library_tuning_text(const LibraryTuning& tuning) {
  std::string text = fmt::format("library tuning, among {}; all times are from fresh samples\n",
                                 count_of(tuning.candidates, "candidate"));
  text += advice_line("use", use_text(tuning));
  text += advice_line("gain", verdict_text(tuning));
  if (tuning.advises_change()) {
    text += advice_line("deploy", "source " + shell_join({tuning.env_file}));
  }
  for (const std::string& variable : tuning.variables) {
    text += advice_line("", variable);
  }
  for (const std::string& caution : tuning.cautions) {
    text += advice_line("caution", caution);
  }
  for (const auto& alike : grouped_by(tuning.left_out, &LeftOutChoice::reason)) {
    const auto names = mapped(alike, [](const LeftOutChoice& each) { return each.choice.text(); });
    text += advice_line("left out", fmt::format("{}: {}", joined(names), alike.front().reason));
  }
  return tuning.sizes.empty()
             ? text
             : text + "\n  each size on its own, and in a step without its copies\n" +
                   sizes_table(tuning.sizes);
}

}  // namespace collbench
