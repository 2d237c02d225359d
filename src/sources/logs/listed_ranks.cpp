#include "collbench/sources/logs/listed_ranks.hpp"

#include <algorithm>

namespace collbench {

void restore_trimmed_devices(LogTable& table) {
  auto& devices = table.devices;
  if (devices.empty() || is_split(table)) {
    return;
  }
  for (auto low = devices.begin(); std::next(low) != devices.end(); ++low) {
    const auto high = std::next(low);
    const std::uint64_t gap = high->first - low->first;
    if (gap > 1 && gap <= kMostGpusOfAHost && low->second.info.host == high->second.info.host &&
        low->second.number + gap == high->second.number) {
      ++devices.emplace(low->first + 1, low->second).first->second.number;
      table.is_trimmed = true;
    }
  }
}

std::vector<RankInfo> listed_ranks(const LogTable& table) {
  std::vector<RankInfo> ranks;
  if (least_job_ranks(table) == std::ssize(table.devices)) {
    for (const auto& device : table.devices) {
      if (device.second.group == table.devices.at(0).group) {
        ranks.push_back(device.second.info);
      }
    }
  }
  return ranks;
}

bool is_split(const LogTable& table) {
  return std::ranges::any_of(table.devices, [&](const auto& device) {
    return device.second.group != table.devices.begin()->second.group;
  });
}

int least_job_ranks(const LogTable& table) {
  return table.devices.empty() ? 0 : static_cast<int>(table.devices.rbegin()->first) + 1;
}

}  // namespace collbench
