// A request while its command line is being parsed. Nothing outside this folder sees one.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "collbench/app/options/request.hpp"
#include "collbench/base/cli/option_parser.hpp"

namespace collbench {

struct Draft : Request {
  bool has(const char* option) const { return given.contains(option); }

  std::set<std::string> given;  // The options that the user gave, by their first long names.
  bool compat = false;
  std::uint64_t gpus = 1;
  std::uint64_t threads = 1;
  std::uint64_t graph_launches = 0;
};

// The options of the collectives' programs. Their readers write to the draft.
std::vector<OptionGroup> option_table(Draft& draft);

// Gives options a program's own help and lists them in --help, or with an empty help hides them.
void set_help(CommandSpec& spec, const std::map<std::string, std::string>& help_of_option);

// Call after parsing. Fills in the defaults that depend on other options, notes the options that
// have no effect, and throws InputError for those that contradict each other.
void complete_request(Draft& draft);

// --compat nccl-tests. The first function is called before parsing, since the option changes the
// defaults of the others. The second is a part of complete_request.
void add_nccl_tests_options(Draft& draft, CommandSpec& spec);
void translate_nccl_tests_options(Draft& draft);

}  // namespace collbench
