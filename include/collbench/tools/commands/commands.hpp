// The subcommands of `collbench`, which need no launcher, MPI or GPU.
#pragma once

#include <string>
#include <vector>

#include "collbench/base/errors.hpp"

namespace collbench {

struct CommandOutput {
  std::string text;
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  ExitStatus status = kExitOk;
};

// `command` starts with the subcommand. They throw InputError.
CommandOutput layout_command(const std::vector<std::string>& command);
CommandOutput ops_command(const std::vector<std::string>& command);
CommandOutput import_command(const std::vector<std::string>& command);
CommandOutput check_command(const std::vector<std::string>& command);
CommandOutput compare_command(const std::vector<std::string>& command);
CommandOutput predict_command(const std::vector<std::string>& command);
CommandOutput plan_command(const std::vector<std::string>& command);
CommandOutput diagnose_command(const std::vector<std::string>& command);
CommandOutput tune_command(const std::vector<std::string>& command);
CommandOutput report_command(const std::vector<std::string>& command);

int collbench_main(int argc, const char* const* argv);

}  // namespace collbench
