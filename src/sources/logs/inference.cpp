#include "collbench/sources/logs/inference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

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

}  // namespace

std::vector<RankInfo> listed_ranks(const LogTable& table) {
  std::vector<RankInfo> ranks;
  if (!table.devices.empty() && table.devices.rbegin()->first + 1 == table.devices.size()) {
    for (const auto& device : table.devices) {
      if (device.second.group == table.devices.at(0).group) {
        ranks.push_back(device.second.info);
      }
    }
  }
  return ranks;
}

int settle_ranks(const LogTable& table, std::optional<int> given) {
  const auto listed = static_cast<int>(listed_ranks(table).size());
  // An excerpt may list only the first few devices.
  const std::optional<int> logged =
      listed > 0 && !fitting(table, listed).empty() ? listed : ranks_by_sizes(table);
  if (logged && given && logged != given) {
    throw InputError("the table at line {} is of {}, and not of {}; drop --ranks", table.line,
                     count_of(*logged, "rank"), *given);
  }
  if (!logged && !given) {
    throw InputError(
        listed > 0
            ? fmt::format("the rows of the table at line {} fit none of our collectives on the {} "
                          "that it lists; if it had more, give --ranks N",
                          table.line, count_of(listed, "rank"))
            : fmt::format("the table at line {} does not say how many ranks ran; give --ranks N",
                          table.line));
  }
  return logged ? *logged : *given;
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
