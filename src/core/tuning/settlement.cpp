#include "collbench/core/tuning/settlement.hpp"

#include <cmath>

#include "collbench/results/ranking.hpp"

namespace collbench {
namespace {

// Nothing unless the size's winner is clearly faster than the default, and a table can name it.
std::optional<LibraryChoice> row_choice(const Finalists& each) {
  return is_worth_deploying(speedup_of(each.of_size, each.by_default))
             ? spelled_out(each.size_choice, each.of_size.library_uses)
             : std::nullopt;
}

// The last size that is nearer to `lower` than to `upper` on a logarithmic scale.
std::uint64_t boundary_between(std::uint64_t lower, std::uint64_t upper) {
  return std::clamp(static_cast<std::uint64_t>(
                        std::sqrt(static_cast<double>(lower) * static_cast<double>(upper))),
                    lower, upper - 1);
}

// A row reaches halfway to the next size that was measured, and at most a factor of 2 from its own.
LibraryRules table_of(const std::vector<Finalists>& all) {
  std::map<LibraryCall, std::map<std::uint64_t, std::optional<LibraryChoice>>> kinds;
  for (const Finalists& each : all) {
    kinds[each.size->kind].emplace(each.size->bytes, row_choice(each));
  }
  LibraryRules rows;
  for (const auto& [kind, sizes] : kinds) {
    std::uint64_t start = 0;
    for (auto size = sizes.begin(); size != sizes.end(); ++size) {
      const std::uint64_t bytes = size->first;
      const auto next = std::next(size);
      const std::uint64_t end = next == sizes.end()
                                    ? 2 * bytes
                                    : std::min(2 * bytes, boundary_between(bytes, next->first));
      start = std::max(start, bytes / 2);
      if (size->second && !rows.empty() && rows.back().kind == kind &&
          rows.back().choice == size->second && rows.back().max_bytes + 1 == start) {
        rows.back().max_bytes = end;
      } else if (size->second) {
        rows.push_back({*size->second, kind, start, end});
      }
      start = next == sizes.end() ? 0 : boundary_between(bytes, next->first) + 1;
    }
  }
  return rows;
}

template <typename Record>
double total_us(const std::vector<Finalists>& all, Record record) {
  return sum_of(all, [&](const Finalists& each) {
    return each.size->calls * std::invoke(record, each).time_us;
  });
}

LibraryRules settings_of(const std::vector<Finalists>& all) {
  LibraryRules rules;
  const auto function_of = [](const Finalists& each) { return each.size->kind.function; };
  for (const std::vector<Finalists>& alike : grouped_by(all, function_of)) {
    if (total_us(alike, &Finalists::by_default) >
        kLaunchAllowance * total_us(alike, &Finalists::of_function)) {
      rules.push_back({alike.front().function_choice, {function_of(alike.front())}});
    }
  }
  // The variables for CTAs hold for all calls.
  if (!rules.empty() && !rules.front().choice.ctas.empty()) {
    const LibraryChoice only_ctas{.ctas = rules.front().choice.ctas};
    std::erase_if(rules, [&](const LibraryRule& rule) { return rule.choice == only_ctas; });
    rules.push_back({only_ctas});
  }
  return rules;
}

}  // namespace

TunedSize tuned_size(const Finalists& finalists) {
  const SizeToTune& size = *finalists.size;
  TunedSize tuned{size.label,
                  size.kind,
                  size.bytes,
                  size.calls,
                  finalists.by_default.time_us,
                  finalists.by_default.library_uses};
  tuned.fastest_us = tuned.default_us;
  for (const auto& [record, choice] :
       {std::tie(finalists.of_size, finalists.size_choice),
        std::tie(finalists.of_function, finalists.function_choice)}) {
    if (record.time_us < tuned.fastest_us) {
      tuned.fastest = choice;
      tuned.fastest_us = record.time_us;
      tuned.speedup = speedup_of(record, finalists.by_default);
    }
  }
  return tuned;
}

Deployment settle(const std::vector<Finalists>& all, bool takes_table) {
  const LibraryRules settings = settings_of(all);
  const auto under_settings = [&](const Finalists& each) -> const CaseRecord& {
    return choice_for(settings, each.size->kind, each.size->bytes) == each.function_choice
               ? each.of_function
               : each.by_default;
  };
  const auto under_table = [](const Finalists& each) -> const CaseRecord& {
    return row_choice(each) ? each.of_size : each.by_default;
  };
  const bool table_helps = std::ranges::any_of(all, [&](const Finalists& each) {
    return is_worth_deploying(speedup_of(under_table(each), under_settings(each)));
  });
  // Only the variables can raise the number of channels, so they may still be the better.
  if (takes_table && table_helps &&
      total_us(all, under_table) <= kLaunchAllowance * total_us(all, under_settings)) {
    return {table_of(all), true};
  }
  return {settings};
}

LibraryRules with_librarys_nodes(LibraryRules rules, const std::vector<Finalists>& all) {
  for (LibraryRule& rule : rules) {
    const auto seen = std::ranges::find_if(all, [&](const Finalists& each) {
      return each.size->kind == rule.kind && !each.by_default.library_uses.empty();
    });
    if (seen != all.end()) {
      rule.kind.nodes = seen->by_default.library_uses.front().kind.nodes;
    }
  }
  return rules;
}

}  // namespace collbench
