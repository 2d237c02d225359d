#include "collbench/tools/analysis/compare.hpp"

#include <unordered_map>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

struct CasePair {
  const CaseLaunches* before = nullptr;
  const CaseLaunches* after = nullptr;
};

// Joins an unpaired case of each side, if they are the only ones on their sides with that key.
template <typename Key>
void pair_by(std::vector<CasePair>& pairs, Key key) {
  std::unordered_map<std::string, std::array<std::vector<CasePair*>, 2>> alone;
  for (CasePair& pair : pairs) {
    if (pair.before == nullptr || pair.after == nullptr) {
      const bool is_new = pair.after != nullptr;
      alone[key((is_new ? pair.after : pair.before)->any())].at(is_new ? 1 : 0).push_back(&pair);
    }
  }
  for (auto& sides : alone) {
    if (sides.second[0].size() == 1 && sides.second[1].size() == 1) {
      sides.second[1].front()->before = std::exchange(sides.second[0].front()->before, nullptr);
    }
  }
  std::erase_if(
      pairs, [](const CasePair& pair) { return pair.before == nullptr && pair.after == nullptr; });
}

std::vector<CasePair> pair_cases(const RunSet& old_set, const RunSet& new_set) {
  auto pairs =
      mapped(new_set.cases(), [](const CaseLaunches& each) { return CasePair{.after = &each}; });
  append(pairs, mapped(old_set.cases(), [](const CaseLaunches& each) { return CasePair{&each}; }));
  pair_by(pairs, [](const CaseRecord& each) { return each.name; });
  pair_by(pairs, [](const CaseRecord& each) {
    return name_of(each.id, {"timing", "depth", "across"});
  });
  return pairs;
}

std::string failure_text(const CaseLaunches& runs) {
  const std::string& reason = runs.failed.front()->failure.reason;
  return runs.launches() == 1
             ? reason
             : fmt::format("in {} of {} launches: {}", runs.failed.size(), runs.launches(), reason);
}

// Empty if the times can be compared.
std::string why_incomparable(const CasePair& pair) {
  const CaseRecord& first = pair.before->typical();
  const std::vector<TensorSize>& sizes = first.id.layout->sizes;
  for (const CaseLaunches* const side : {pair.before, pair.after}) {
    for (const CaseRecord* const each : side->measured) {
      const std::vector<TensorSize>& own = each->id.layout->sizes;
      if (each->bytes() != first.bytes() || (own != sizes && !own.empty() && !sizes.empty())) {
        return fmt::format("the name stands for different sizes, of {:.0f} and {:.0f} bytes in all",
                           first.bytes(), each->bytes());
      }
      if (each->time_us == 0) {
        return "a time is zero";
      }
      if (each->bytes() == 0) {
        return "it moves no bytes";
      }
    }
  }
  return "";
}

std::optional<CaseApart> set_apart(const CasePair& pair, bool new_ended_early) {
  const CaseLaunches none;
  const CaseLaunches& before = pair.before == nullptr ? none : *pair.before;
  const CaseLaunches& after = pair.after == nullptr ? none : *pair.after;
  const std::string& name = (pair.after == nullptr ? before : after).any().name;
  if (!after.failed.empty()) {
    const bool is_worse =
        before.failed.empty() || (after.measured.empty() && !before.measured.empty());
    return CaseApart{name, is_worse ? Apart::newly_failed : Apart::failed, failure_text(after)};
  }
  if (pair.after == nullptr) {
    return new_ended_early && !before.measured.empty()
               ? CaseApart{name, Apart::lost, "only in OLD, and NEW did not run to its end"}
               : CaseApart{name, Apart::missing, "only in OLD"};
  }
  if (after.measured.empty()) {
    return CaseApart{name, Apart::skipped, fmt::format("in NEW: {}", after.any().failure.reason)};
  }
  if (pair.before == nullptr) {
    return CaseApart{name, Apart::added, "only in NEW"};
  }
  if (before.measured.empty()) {
    return before.failed.empty()
               ? CaseApart{name, Apart::skipped,
                           fmt::format("in OLD: {}", before.any().failure.reason)}
               : CaseApart{name, Apart::fixed,
                           fmt::format("it failed in OLD: {}", failure_text(before))};
  }
  const std::string reason = why_incomparable(pair);
  return reason.empty() ? std::nullopt
                        : std::optional(CaseApart{name, Apart::incomparable, reason});
}

// Reports a launch that crashed, which the times from the other launches would otherwise hide.
void set_apart_launches(const RunSet& old_set, const RunSet& new_set, RunChanges& changes) {
  if (!old_set.all_ran_to_end()) {
    return;
  }
  for (const Run& run : new_set.runs()) {
    const auto went_further = [&](const Run& other) {
      return other.cases.size() > run.cases.size() &&
             (run.cases.empty() || other.cases.front().name == run.cases.front().name);
    };
    if (!run.ran_to_end && std::ranges::any_of(new_set.runs(), went_further)) {
      changes.apart.push_back({quote(run.path), Apart::lost,
                               fmt::format("this launch ended after {}, and others went further",
                                           count_of(run.cases.size(), "case"))});
    }
  }
}

ComparedCase compare_pair(const CasePair& pair, const LaunchNoise& noise) {
  return {&pair.after->typical(), pair.before->measured.size(), pair.after->measured.size(),
          estimate_change(launch_times(*pair.before), launch_times(*pair.after),
                          noise.of_case(pair.after->typical().bytes()))};
}

std::vector<PairedTimes> times_by_launch(const std::vector<CasePair>& pairs, const RunSet& old_set,
                                         const RunSet& new_set) {
  std::unordered_map<const CaseRecord*, std::size_t> places;
  for (const RunSet* const set : {&old_set, &new_set}) {
    for (const Run& run : set->runs()) {
      for (const CaseRecord& each : run.cases) {
        places.try_emplace(&each, places.size());
      }
    }
  }
  const auto in_order = [&](std::vector<const CaseRecord*> records) {
    std::ranges::sort(records, {}, [&](const CaseRecord* each) { return places.at(each); });
    return mapped(records, &CaseRecord::time_us);
  };
  return mapped(pairs, [&](const CasePair& pair) {
    const CaseRecord& typical = pair.after->typical();
    return PairedTimes{typical.id.collective, typical.bytes(), in_order(pair.before->measured),
                       in_order(pair.after->measured)};
  });
}

std::string method_of(const CaseId& id) {
  std::string method(id.setting("timing"));
  for (const char* key : {"depth", "across"}) {
    method += id.is_default(key) ? "" : fmt::format(" {}", id.axis_text(key));
  }
  return method;
}

void caution_on_methods(const std::vector<CasePair>& pairs, RunChanges& changes) {
  std::map<std::pair<std::string, std::string>, std::uint64_t> mismatches;
  for (const CasePair& pair : pairs) {
    if (pair.before != nullptr && pair.after != nullptr &&
        pair.before->any().name != pair.after->any().name) {
      ++mismatches[{method_of(pair.before->any().id), method_of(pair.after->any().id)}];
    }
  }
  for (const auto& mismatch : mismatches) {
    changes.cautions.push_back(fmt::format(
        "the timing methods differ for {}: {} in OLD, {} in NEW; that alone changes times, and "
        "small ones most",
        count_of(mismatch.second, "case"), mismatch.first.first, mismatch.first.second));
  }
  for (const EnvironmentRow& row : changes.environment) {
    if (row.key == "backend") {
      changes.cautions.push_back(
          fmt::format("the back ends differ: {} in OLD, {} in NEW", row.values[0], row.values[1]));
    }
  }
}

std::string assumption_text(const RunChanges& changes) {
  const LaunchNoise& noise = changes.noise;
  std::string text =
      fmt::format("{:g}% of noise{}{}, which hides a lone change of under {:.2f} times",
                  100 * noise.small_case, noise.setting.empty() ? "" : " for ", noise.setting,
                  least_visible_ratio(noise.small_case, changes.cases.size()));
  if (noise.large_case != noise.small_case) {
    text += fmt::format(" (from {:g} MiB: {:g}% and {:.2f} times)", kLargeCaseBytes / (1 << 20),
                        100 * noise.large_case,
                        least_visible_ratio(noise.large_case, changes.cases.size()));
  }
  return text;
}

void caution_on_launches(RunChanges& changes) {
  const std::size_t single = count_where(changes.cases, [](const ComparedCase& each) {
    return each.old_launches + each.new_launches == 2 && each.change.assumes_noise;
  });
  if (single > 0) {
    changes.cautions.push_back(fmt::format(
        "one launch a side cannot show how much launches differ, and samples within one understate "
        "it, so the verdict on {} is cautious and assumes {}; give a folder of five launches a "
        "side{}",
        count_of(single, "case"), assumption_text(changes),
        changes.settings.launch_noise ? "" : ", or --launch-noise if you know your cluster's"));
  } else if (const std::size_t unclear = changes.count(Verdict::unclear); unclear > 0) {
    changes.cautions.push_back(
        fmt::format("the launches are too few or vary too much to settle {} against {:g}%; more "
                    "would, or a quieter machine",
                    count_of(unclear, "case"), 100 * changes.settings.threshold));
  }
}

}  // namespace

std::string_view name_of(Apart kind) {
  constexpr std::array<std::string_view, 8> kNames{
      "newly_failed", "lost", "failed", "fixed", "skipped", "missing", "added", "incomparable"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::size_t RunChanges::count(Verdict verdict) const {
  return count_where(cases, [&](const auto& each) { return each.change.verdict == verdict; });
}

std::size_t RunChanges::regressions() const {
  const auto is_slower = [&](std::size_t place) {
    return cases[place].change.verdict == Verdict::slower;
  };
  const auto adds_one = [&](const Shift& shift) {
    return shift.change.verdict == Verdict::slower && std::ranges::none_of(shift.cases, is_slower);
  };
  return count(Verdict::slower) + count_where(shifts, adds_one) +
         count_where(apart, &CaseApart::is_regression);
}

std::string RunChanges::tally() const {
  std::vector<std::string> parts;
  for (const Verdict verdict :
       {Verdict::slower, Verdict::faster, Verdict::same, Verdict::unclear}) {
    if (count(verdict) > 0) {
      parts.push_back(fmt::format("{} {}", count(verdict), name_of(verdict)));
    }
  }
  for (const std::vector<CaseApart>& alike : grouped_by(apart, &CaseApart::kind)) {
    parts.push_back(fmt::format("{} {}", alike.size(), as_words(name_of(alike[0].kind))));
  }
  return joined(parts);
}

LaunchTimes launch_times(const CaseLaunches& launches) {
  return {mapped(launches.measured, &CaseRecord::time_us), launches.typical_interval()};
}

RunChanges compare_runs(const RunSet& old_set, const RunSet& new_set,
                        const CompareSettings& settings) {
  RunChanges changes{old_set.path(), new_set.path(), settings};
  const std::optional<double> given = settings.launch_noise;
  changes.noise = given ? LaunchNoise{.small_case = *given, .large_case = *given}
                        : usual_noise(old_set, new_set);
  const std::vector<CasePair> pairs = pair_cases(old_set, new_set);
  const bool new_ended_early = !new_set.all_ran_to_end();
  std::vector<CasePair> compared;
  for (const CasePair& pair : pairs) {
    if (auto apart = set_apart(pair, new_ended_early)) {
      apart->is_shared = pair.before != nullptr && pair.after != nullptr;
      changes.apart.push_back(std::move(*apart));
    } else {
      changes.cases.push_back(compare_pair(pair, changes.noise));
      compared.push_back(pair);
    }
  }
  set_apart_launches(old_set, new_set, changes);
  std::ranges::stable_sort(changes.apart, {}, &CaseApart::kind);
  changes.environment = environment_of(std::array{&old_set, &new_set});
  std::erase_if(changes.environment, [](const EnvironmentRow& row) { return !row.differs(); });
  caution_on_methods(pairs, changes);
  if (old_set.is_predicted() || new_set.is_predicted()) {
    changes.cautions.emplace_back("some times are predicted, and not measured");
  }
  std::vector<Change*> open;
  const bool is_itself = std::ranges::equal(old_set.runs(), new_set.runs(), is_same_launch);
  for (ComparedCase& each : changes.cases) {
    if (is_itself) {
      each.change = {each.change.old_us, each.change.new_us, {1, 1}, 1, false, Verdict::same};
    } else {
      open.push_back(&each.change);
    }
  }
  give_verdicts(open, settings.threshold);
  if (is_itself) {
    changes.cautions.emplace_back("OLD and NEW are the very same launches");
  } else {
    changes.shifts =
        find_shifts(times_by_launch(compared, old_set, new_set), changes.noise, settings.threshold);
  }
  caution_on_launches(changes);
  return changes;
}

}  // namespace collbench
