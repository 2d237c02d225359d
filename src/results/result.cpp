#include "collbench/results/result.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace collbench {

std::vector<std::string> name_parts(const CaseId& id) {
  std::vector<std::string> parts{
      std::string(describe(id.collective).name), id.layout->name,
      std::string(info(id.dtype).name),          id.strategy,
      std::string(name_of(id.placement)),        fmt::format("ranks:{}", id.ranks)};
  if (id.streams != 1) {
    parts.push_back(fmt::format("streams:{}", id.streams));
  }
  if (id.graph) {
    parts.emplace_back("graph:1");
  }
  if (id.allocation != Allocation::once) {
    parts.push_back(fmt::format("alloc:{}", name_of(id.allocation)));
  }
  if (id.share_gpu) {
    parts.emplace_back("share_gpu:1");
  }
  return parts;
}

std::string name_of(const CaseId& id) {
  return fmt::format("{}", fmt::join(name_parts(id), "/"));
}

}  // namespace collbench
