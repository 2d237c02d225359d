#include "collbench/app/link_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/base/errors.hpp"

namespace collbench {

void use_link_defaults(Options& options) {
  options.schedule.warmups = 1;
  options.schedule.fewest_repeats = 6;
}

std::vector<OptionGroup> link_option_table(ParsedOptions& parsed) {
  return some_options(
      parsed, {{"--sizes", fmt::format("What each link carries ({} on GPUs, {} on the host)",
                                       kGpuTransfer, kHostTransfer)},
               {"--dtype", "The type of its elements (float16)"},
               {"--groups", "Only between these ranks, such as 0,8,16 (the first of each host)"},
               {"--warmup", "Untimed launches after the first (1)"},
               {"--repeat", "Timed repeats (6 or more, until the median is known to 2%)"}});
}

void settle_links(const Options& options) {
  if (options.layouts.size() > 1 || options.dtypes.values.size() > 1) {
    throw InputError("a run makes one matrix; give --sizes once, and -d one type");
  }
  const GroupSpec& groups = options.groups;
  if (groups.kind != GroupSpec::Kind::everyone && groups.kind != GroupSpec::Kind::list) {
    throw InputError("--groups: bench_links pairs the ranks itself; list them, as in 0,8,16");
  }
}

}  // namespace collbench
