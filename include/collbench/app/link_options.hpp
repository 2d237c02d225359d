#pragma once

#include <vector>

#include "collbench/app/option_table.hpp"

namespace collbench {

// What bench_links sends if --sizes is not given: enough to fill a link of that kind.
inline constexpr const char* kHostTransfer = "4MiB";
inline constexpr const char* kGpuTransfer = "64MiB";

void use_link_defaults(Options& options);

// Those of the collectives' options that apply to bench_links.
std::vector<OptionGroup> link_option_table(ParsedOptions& parsed);

void settle_links(const Options& options);

}  // namespace collbench
