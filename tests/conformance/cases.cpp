#include "cases.hpp"

#include <cctype>

#include "collbench/app/cases/cases.hpp"
#include "collbench/base/text.hpp"
#include "session.hpp"

namespace collbench::conformance {
namespace {

// Shards that shrink, that are empty in turn, and that grow past MPICH's threshold; then even ones.
std::string uneven_sizes(int ranks) {
  std::string sizes;
  for (int tensor = 0; tensor < 5; ++tensor) {
    for (int rank = 0; rank < ranks; ++rank) {
      const std::array counts{5 + ranks - rank, rank % 2 * 7, (rank + 1) % 2 * 33, 0,
                              rank + 1 == ranks ? 270'001 : 3};
      sizes += std::to_string(counts.at(static_cast<std::size_t>(tensor)));
      sizes += rank + 1 == ranks ? ',' : '/';
    }
  }
  return sizes + "4";
}

bool applies(std::string_view item, const Collective& collective) {
  return (collective.reduces || !item.starts_with("--op=") || item == "--op=sum") &&
         (collective.rooted || !item.starts_with("--root=") || item == "--root=0") &&
         (collective.takes_uneven || !item.ends_with("UNEVEN"));
}

}  // namespace

Case Variant::to_case() const {
  const auto partition = std::make_shared<const Partition>(session().group->partition());
  std::vector<std::string> command{"conformance"};
  for (std::string argument : arguments) {
    replace_all(argument, "LAST", std::to_string(partition->group_size() - 1));
    replace_all(argument, "UNEVEN", uneven_sizes(partition->group_size()));
    command.push_back(argument);
  }
  return select_cases(parse_command_line(Program::of(collective), command), {partition})
      .cases.at(0);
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

std::vector<Variant> combinations(const std::vector<Choices>& lists) {
  std::vector<Variant> variants;
  for (const Collective& collective : collectives()) {
    variants.push_back({collective.id, {}});
  }
  for (const auto& list : lists) {
    std::vector<Variant> longer;
    for (const Variant& variant : variants) {
      for (const std::string& item : list) {
        if (applies(item, describe(variant.collective))) {
          const auto words = split(item, ' ');
          auto& arguments = longer.emplace_back(variant).arguments;
          arguments.insert(arguments.end(), words.begin(), words.end());
        }
      }
    }
    variants = longer;
  }
  return variants;
}

Choices every_dtype() {
  Choices items;
  for (const DTypeInfo& type : kDTypes) {
    items.push_back("--dtype=" + std::string(type.name));
  }
  return items;
}

Choices every_reduction() {
  Choices items;
  for (const Reduction reduction : kReductions) {
    items.push_back("--op=" + std::string(name_of(reduction)));
  }
  return items;
}

Choices both_placements() {
  return {"--placement=in", "--placement=out"};
}

Choices every_strategy() {
  Choices items;
  for (const Strategy& strategy : kStrategies) {
    items.push_back("--bucket-size=600 --pack-below=600 --strategy=" + std::string(strategy.name));
  }
  return items;
}

Choices every_way_to_launch() {
  Choices items;
  for (const std::string streams : {"--streams=1", "--streams=3"}) {
    for (const char* extra : {"", " --graph", " --alloc=per-repeat"}) {
      items.push_back(streams + extra);
    }
  }
  return items;
}

}  // namespace collbench::conformance
