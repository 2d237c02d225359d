#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collbench/app/cases.hpp"
#include "collbench/app/options.hpp"
#include "collbench/runtime/ranks/world.hpp"

namespace collbench {

// What a command line asks for. With `options.reply`, there is nothing else.
struct Request {
  Options options;
  std::shared_ptr<const Partition> partition;
  CaseList list;
};

// All are collective. They throw InputError on every rank if the input is bad on any, or differs
// between them.
Request read_request(const Program& program, const std::vector<std::string>& command,
                     const World& world);

// Its two ends, for a program that makes its own cases.
Options read_options(const Program& program, const std::vector<std::string>& command,
                     const World& world);
void require_same_cases(const std::vector<Case>& cases, const std::vector<std::string>& command,
                        const World& world);

}  // namespace collbench
