#include "row.hpp"

#include "collbench/app/cases/cases.hpp"
#include "collbench/base/text.hpp"

namespace collbench::kernels {

Case case_for(CollectiveId collective, const std::string& arguments, int ranks) {
  std::vector<std::string> command{"bench_kernels"};
  for (const std::string_view word : split(arguments, ' ')) {
    command.emplace_back(word);
  }
  const auto partition = std::make_shared<const Partition>(
      make_partition({}, std::vector<int>(static_cast<std::size_t>(ranks))));
  return select_cases(parse_command_line(Program::of(collective), command), {partition})
      .cases.at(0);
}

}  // namespace collbench::kernels
