
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "collbench/base/text.hpp"
#include "collbench/tools/report/sections.hpp"

namespace collbench {

std::vector<std::string> distinct_parts(const std::vector<std::string>& names,
                                        std::string& shared) {
  std::map<std::string_view, std::size_t> holders;
  for (const std::string& name : names) {
    const std::vector<std::string_view> parts = split(name, '/');
    for (const std::string_view part : std::set(parts.begin(), parts.end())) {
      ++holders[part];
    }
  }
  const auto parts_of = [&](const std::string& name, bool wants_shared) {
    std::vector<std::string_view> parts = split(name, '/');
    std::erase_if(parts, [&](std::string_view part) {
      return (holders[part] == names.size()) != wants_shared;
    });
    return joined(parts, "/");
  };
  shared = names.empty() ? "" : parts_of(names.front(), true);
  return mapped(names, [&](const std::string& name) { return parts_of(name, false); });
}

}  // namespace collbench
