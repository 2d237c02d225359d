#pragma once

#include "collbench/sources/logs/log_line.hpp"

namespace collbench {

// Whether it is a message with which nccl-tests gives up.
bool reports_a_test_failure(const LogLine& line);

// Whether it is a message with which MPI, a launcher, Slurm or a shell says that a job has died.
bool reports_a_death(const LogLine& line);

}  // namespace collbench
