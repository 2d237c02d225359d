#include "collbench/tools/analysis/setting_ranking.hpp"

#include <cmath>
#include <unordered_map>

#include "collbench/base/text.hpp"
#include "collbench/results/tuning_variables.hpp"
#include "collbench/tools/analysis/compare.hpp"

namespace collbench {
namespace {

// One case in each of the sets, or null where it has no time that counts.
using CaseInSets = std::vector<const CaseLaunches*>;

std::vector<CaseInSets> cases_in(std::span<const RunSet> sets, std::optional<int> ranks) {
  std::unordered_map<std::string, std::size_t> places;
  std::vector<CaseInSets> cases;
  for (std::size_t set = 0; set < sets.size(); ++set) {
    for (const CaseLaunches& each : sets[set].cases()) {
      if ((!ranks || each.any().id.ranks == ranks) && each.failed.empty() &&
          !each.measured.empty() && each.measured.front()->time_us > 0 &&
          each.typical().bytes() > 0) {
        // A layout's name may stand for other sizes in another run.
        const std::string key = fmt::format("{} {}", each.any().name, each.typical().bytes());
        const std::size_t place = places.try_emplace(key, cases.size()).first->second;
        (place == cases.size() ? cases.emplace_back(sets.size()) : cases[place])[set] = &each;
      }
    }
  }
  return cases;
}

std::size_t fastest_in(std::span<const CaseLaunches* const> each) {
  const auto time_of = [](const CaseLaunches* one) {
    return one != nullptr ? one->time_us() : HUGE_VAL;
  };
  return static_cast<std::size_t>(std::ranges::min_element(each, {}, time_of) - each.begin());
}

// The geometric mean of a time in the set over each case's best time.
template <typename Time>
double relative_time(const std::vector<CaseInSets>& shared, std::size_t set, Time time) {
  return std::exp(mean(mapped(shared, [&](const CaseInSets& each) {
    return std::log(time(*each[set]) / each[fastest_in(each)]->time_us());
  })));
}

// One figure for each launch, spread about `centre`. A set does not say which of its files belong
// to one launch, so the fastest times of all cases count as the first, which errs toward more
// noise.
LaunchTimes launches_about(double centre, const std::vector<CaseInSets>& shared, std::size_t set) {
  const std::size_t launches = std::ranges::min(
      mapped(shared, [&](const CaseInSets& each) { return each[set]->measured.size(); }));
  const double usual = relative_time(shared, set, std::mem_fn(&CaseLaunches::time_us));
  return {mapped(numbers_below(launches), [&](std::size_t launch) {
    return launches == 1
               ? centre
               : centre / usual * relative_time(shared, set, [&](const CaseLaunches& each) {
                   return each.measured[launch * (each.measured.size() - 1) / (launches - 1)]
                       ->time_us;
                 });
  })};
}

RankedSetting describe_setting(const RunSet& runs, std::size_t set,
                               const std::vector<CaseInSets>& cases,
                               const std::vector<EnvironmentRow>& environment) {
  RankedSetting setting{&runs};
  for (const EnvironmentRow& row : environment) {
    if (row.differs() && row.values[set] != kNotSet &&
        (is_tuning_variable(row.key) || row.key.ends_with("_version"))) {
      setting.variables.emplace_back(row.key, row.values[set]);
    }
  }
  for (const CaseLaunches& each : runs.cases()) {
    if (!each.failed.empty()) {
      setting.failed.push_back(each.failed.front());
    }
  }
  setting.missing = count_where(cases, [&](const CaseInSets& each) {
    const auto is_this_case = [&](auto* one) {
      return one->name == each[fastest_in(each)]->any().name;
    };
    return each[set] == nullptr && std::ranges::none_of(setting.failed, is_this_case);
  });
  return setting;
}

// The first `sound` settings have no failed case. Another wins only where none of those has a time.
CaseWinner winner_of(const CaseInSets& in_order, std::size_t sound, const LaunchNoise& noise) {
  const std::size_t among_sound = fastest_in(std::span(in_order).first(sound));
  CaseWinner result{.winner = in_order[among_sound] != nullptr && sound > 0 ? among_sound
                                                                            : fastest_in(in_order)};
  const CaseLaunches& winner = *in_order[result.winner];
  result.record = &winner.typical();
  result.times_us = mapped(in_order, [](const CaseLaunches* each) {
    return each != nullptr ? std::optional(each->time_us()) : std::nullopt;
  });
  result.beats_best_setting = result.winner > 0 && in_order.front() != nullptr &&
                              estimate_change(launch_times(winner), launch_times(*in_order.front()),
                                              noise.of_case(winner.typical().bytes()))
                                      .interval.low > 1;
  return result;
}

}  // namespace

SettingRanking rank_settings(std::span<const RunSet> sets, const RankingRequest& request) {
  const std::vector<CaseInSets> cases = cases_in(sets, request.ranks);
  const auto shared = filtered(
      cases, [](const CaseInSets& each) { return std::ranges::count(each, nullptr) == 0; });
  const auto environment = environment_of(mapped(sets, [](const RunSet& each) { return &each; }));
  std::vector<RankedSetting> settings = mapped(numbers_below(sets.size()), [&](std::size_t set) {
    return describe_setting(sets[set], set, cases, environment);
  });
  if (shared.empty()) {
    const RankedSetting& poorest = *std::ranges::max_element(settings, {}, &RankedSetting::missing);
    throw InputError(
        "no case{} was measured under every setting, and {} has the fewest; run the same command "
        "under each, or leave that one out",
        request.ranks ? " on " + count_of(*request.ranks, "rank") : "",
        quote(poorest.runs->path()));
  }
  for (std::size_t set = 0; set < sets.size(); ++set) {
    settings[set].relative_time = relative_time(shared, set, std::mem_fn(&CaseLaunches::time_us));
    settings[set].step_us =
        request.steps_us.empty() ? std::nullopt : std::optional(request.steps_us[set]);
  }
  const auto score = [&](std::size_t set) {
    return settings[set].step_us.value_or(settings[set].relative_time);
  };
  std::vector<std::size_t> order = numbers_below(sets.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t set) {
    return std::pair(!settings[set].failed.empty(), score(set));
  });

  const std::size_t best = order.front();
  const std::optional<double> given = request.launch_noise;
  const LaunchNoise noise = given ? LaunchNoise{.small_case = *given, .large_case = *given}
                                  : usual_noise(sets[best], sets[order.back()]);
  SettingRanking ranking{.shared_cases = shared.size()};
  for (const std::size_t set : order) {
    settings[set].against_best = estimate_change(
        launches_about(score(best), shared, best), launches_about(score(set), shared, set),
        settings[set].step_us ? noise.large_case : noise.whole_run.value_or(noise.small_case));
    ranking.settings.push_back(settings[set]);
  }
  const std::size_t sound = count_where(settings, [](auto& each) { return each.failed.empty(); });
  ranking.cases = mapped(cases, [&](const CaseInSets& each) {
    return winner_of(mapped(order, [&](std::size_t set) { return each[set]; }), sound, noise);
  });
  for (const CaseWinner& each : ranking.cases) {
    ++ranking.settings[each.winner].wins;
  }
  return ranking;
}

}  // namespace collbench
