#pragma once

// The command line and the environment of nccl-tests.

#include <string>
#include <vector>

#include "collbench/app/option_table.hpp"
#include "collbench/app/request.hpp"
#include "collbench/results/nccl_tests_table.hpp"

namespace collbench {

// Adds --compat nccl-tests to a command that calls the program by nccl-tests' name for it.
std::vector<std::string> with_implied_compat(CollectiveId collective,
                                             std::vector<std::string> command);

// Known before the other options are read, since it changes their defaults.
bool asks_for_compat(const std::vector<std::string>& command);
void use_nccl_tests_defaults(Options& options);

// The flags that only nccl-tests has. Most are refused with the nearest equivalent, unless they ask
// for what happens anyway.
OptionGroup nccl_tests_flags(ParsedOptions& parsed);

void settle_as_nccl_tests(ParsedOptions& parsed);

// Like nccl-tests, ends the sweep where memory does, and says what its table is to show.
NcclTestsSettings fit_nccl_tests_sweep(Request& request, std::uint64_t free_bytes);

}  // namespace collbench
