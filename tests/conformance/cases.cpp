#include "cases.hpp"

#include <cctype>

#include "collbench/app/cases.hpp"
#include "collbench/workload/text.hpp"

namespace collbench::conformance {

Case Variant::to_case(int ranks) const {
  return select_cases(parse_command_line(collective, arguments), ranks).at(0);
}

std::string Variant::label() const {
  std::string text(describe(collective).name);
  for (const std::string& argument : arguments) {
    text += '_';
    for (const char letter : argument.substr(argument.find_first_not_of('-'))) {
      text += std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '_';
    }
  }
  return text;
}

std::vector<Variant> combinations(const std::vector<std::vector<std::string>>& lists) {
  std::vector<Variant> variants;
  for (const Collective& collective : collectives()) {
    variants.push_back({collective.id, {}});
  }
  for (const auto& list : lists) {
    std::vector<Variant> longer;
    for (const Variant& variant : variants) {
      for (const std::string& item : list) {
        const auto words = split(item, ' ');
        auto& arguments = longer.emplace_back(variant).arguments;
        arguments.insert(arguments.end(), words.begin(), words.end());
      }
    }
    variants = longer;
  }
  return variants;
}

std::vector<std::string> every_dtype() {
  std::vector<std::string> items;
  items.reserve(kDTypes.size());
  for (const DTypeInfo& type : kDTypes) {
    items.push_back("--dtype=" + std::string(type.name));
  }
  return items;
}

std::vector<std::string> every_way_to_launch() {
  std::vector<std::string> items;
  for (const Strategy& strategy : kStrategies) {
    for (const char* streams : {"", " --streams=3"}) {
      for (const char* extra : {"", " --graph", " --alloc=per-repeat"}) {
        items.push_back("--strategy=" + std::string(strategy.name) + streams + extra);
      }
    }
  }
  return items;
}

}  // namespace collbench::conformance
