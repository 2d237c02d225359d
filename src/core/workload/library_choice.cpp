#include "collbench/core/workload/library_choice.hpp"

#include "collbench/base/text.hpp"

namespace collbench {

std::string LibraryChoice::text() const {
  std::vector<std::string_view> parts{algorithm, protocol, ctas};
  while (parts.size() > 1 && parts.back().empty()) {
    parts.pop_back();
  }
  std::ranges::replace(parts, std::string_view(), kLibrarysOwn);
  return joined(parts, "/");
}

LibraryChoice choice_for(const LibraryRules& rules, const LibraryCall& kind, std::uint64_t bytes) {
  const auto found = std::ranges::find_if(rules, [&](const LibraryRule& rule) {
    const LibraryCall& own = rule.kind;
    return (own.function.empty() || own.function == kind.function) &&
           (own.ranks == 0 || own.ranks == kind.ranks) &&
           (own.nodes == 0 || own.nodes == kind.nodes) && rule.min_bytes <= bytes &&
           bytes <= rule.max_bytes;
  });
  return found == rules.end() ? LibraryChoice() : found->choice;
}

}  // namespace collbench
