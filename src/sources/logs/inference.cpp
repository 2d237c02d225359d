#include "collbench/sources/logs/inference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <set>

#include "collbench/base/errors.hpp"
#include "collbench/base/limits.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

bool columns_fit(const LogTable& table, const LoggedRow& row, const Collective& collective) {
  // sendrecv prints a reduction in some versions.
  const bool redop_fits =
      row.reduction.has_value() == collective.reduces || collective.id == CollectiveId::sendrecv;
  // Before all tests had the same columns, alltoall had an empty redop and allgather none.
  const bool header_fits = table.has_root_column || collective.reduces ||
                           table.has_redop_column == (collective.id == CollectiveId::alltoall);
  // In place, the tests that exchange blocks cannot check them, and show N/A.
  const bool check_fits = !row.times.front().wrong || !row.times.back().time_us ||
                          row.times.back().wrong.has_value() != collective.exchanges;
  return redop_fits && header_fits && check_fits && row.root.has_value() == collective.rooted;
}

bool numbers_fit(const LoggedRow& row, const Collective& collective, int ranks) {
  const std::uint64_t blocks = collective.blocks(ranks).count;
  const LoggedTime& time = row.times.front();
  // Bandwidths of 1000 and more have fewer decimals.
  const bool factor_fits = !time.algbw || !time.busbw ||
                           std::abs(*time.algbw * collective.bus_factor(ranks) - *time.busbw) <=
                               0.016 + 2e-4 * *time.busbw;
  return factor_fits && row.bytes % blocks == 0 &&
         row.bytes / blocks == row.count * info(row.dtype).bytes && row.root.value_or(0) < ranks;
}

std::vector<CollectiveId> fitting(const LogTable& table, int ranks) {
  if (table.method == TimingMethod::osu) {
    return {table.collective.value()};
  }
  std::vector<CollectiveId> ids;
  for (const Collective& collective : collectives()) {
    // An uneven all-to-all prints the columns of an even one, so it is taken only when named.
    const auto fits = [&](const LoggedRow& row) {
      return (table.collective ? table.collective == collective.id
                               : !collective.takes_matrix && columns_fit(table, row, collective)) &&
             numbers_fit(row, collective, ranks);
    };
    if (std::ranges::all_of(table.rows, fits)) {
      ids.push_back(collective.id);
    }
  }
  return ids;
}

// In collectives such as allgather, size / (count * element size) is the number of ranks.
std::optional<int> ranks_by_sizes(const LogTable& table) {
  for (const LoggedRow& row : table.rows) {
    const std::uint64_t parts = row.count == 0 ? 0 : row.bytes / row.count / info(row.dtype).bytes;
    if (parts > 1 && parts <= kMaxRanks) {
      return static_cast<int>(parts);
    }
  }
  return std::nullopt;
}

// The values of busbw / algbw that agree with every row, given how each was rounded.
std::pair<double, double> bus_factor_range(const LogTable& table) {
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  for (const LoggedRow& row : table.rows) {
    for (const LoggedTime& time : row.times) {
      if (time.algbw > time.algbw_rounding && time.busbw) {
        low = std::max(low,
                       (*time.busbw - time.busbw_rounding) / (*time.algbw + time.algbw_rounding));
        high = std::min(high,
                        (*time.busbw + time.busbw_rounding) / (*time.algbw - time.algbw_rounding));
      }
    }
  }
  constexpr double kArithmeticError = 1e-12;
  return {low - kArithmeticError, high + kArithmeticError};
}

// The fewest ranks whose bus factor reaches this one, or one past the limit. No factor falls as
// ranks are added.
int ranks_reaching(const Collective& collective, double factor) {
  int low = 1;
  int high = static_cast<int>(kMaxRanks) + 1;
  while (low < high) {
    if (const int middle = (low + high) / 2; collective.bus_factor(middle) >= factor) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// Counts of ranks that the bandwidths allow. Where they allow many, this has the ends of the range.
std::set<int> ranks_by_bandwidths(const LogTable& table, int least) {
  const std::pair<double, double> factors = bus_factor_range(table);
  std::set<int> counts;
  for (const Collective& collective : collectives()) {
    const int first = std::max(least, ranks_reaching(collective, factors.first));
    const int last = ranks_reaching(collective, factors.second) - 1;
    for (const int ranks : {first, last}) {
      if (first <= last && std::ranges::count(fitting(table, ranks), collective.id) > 0) {
        counts.insert(ranks);
      }
    }
  }
  return counts;
}

int inferred_ranks(const LogTable& table, int least) {
  const std::set<int> counts =
      table.method == TimingMethod::osu ? std::set<int>() : ranks_by_bandwidths(table, least);
  const bool is_bounded = !counts.empty() && *counts.rbegin() < static_cast<int>(kMaxRanks);
  if (is_bounded && counts.size() == 1) {
    return *counts.begin();
  }
  std::string cause =
      fmt::format("the table at line {} does not say how many ranks ran", table.line);
  if (is_bounded) {
    cause +=
        fmt::format(", and its rounded bandwidths fit {} to {}", *counts.begin(), *counts.rbegin());
  } else if (counts.empty() && !table.devices.empty()) {
    cause = fmt::format(
        "the rows of the table at line {} fit none of our collectives on the {} that it lists, and "
        "it may have had more",
        table.line, count_of(least, "rank"));
  }
  throw MissingHint(cause, "--ranks N");
}

}  // namespace

int settle_ranks(const LogTable& table, std::optional<int> given) {
  // An excerpt may list only the first few devices, and one with gaps may also lack the last.
  const int listed = table.is_trimmed ? 0 : static_cast<int>(listed_ranks(table).size());
  const std::optional<int> logged =
      listed > 0 && !fitting(table, listed).empty() ? listed : ranks_by_sizes(table);
  if (logged && given && logged != given) {
    throw InputError("the table at line {} is of {}, and not of {}; drop --ranks", table.line,
                     count_of(*logged, "rank"), *given);
  }
  const int least = std::max(1, is_split(table) ? listed : least_job_ranks(table));
  if (!logged && given && *given < least) {
    throw InputError("the table at line {} lists rank {}, so it had more than {}; check --ranks",
                     table.line, least - 1, count_of(*given, "rank"));
  }
  return logged ? *logged : given ? *given : inferred_ranks(table, least);
}

std::vector<CollectiveId> possible_collectives(const LogTable& table, int ranks) {
  std::vector<CollectiveId> ids = fitting(table, ranks);
  if (ids.empty()) {
    throw InputError(
        "the sizes and bandwidths of the table at line {} fit none of our collectives on {}; check "
        "--ranks, and that the rows are as they were printed",
        table.line, count_of(ranks, "rank"));
  }
  return ids;
}

}  // namespace collbench
