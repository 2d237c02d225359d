#include "collbench/sources/logs/mixed_jobs.hpp"

#include <algorithm>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"

namespace collbench {

void MixedJobs::see_rank(std::uint64_t rank, bool is_in_table_already, std::size_t line) {
  ranks_ = std::max(ranks_, rank + 1);
  if (rank == 0) {
    most_running_ = std::max(most_running_, ++running_);
    line_ = line_ == 0 && is_in_table_already ? line : line_;
  }
}

void MixedJobs::see_summary(bool ends_a_table, std::size_t line) {
  if (running_ > 0) {
    --running_;
    line_ = line_ == 0 && !ends_a_table && most_running_ > 1 ? line : line_;
  }
}

void MixedJobs::require_none() const {
  if (line_ > 0) {
    throw InputError(
        "it mixes the output of {} separate jobs of {} each, as line {} shows. A launcher starts "
        "such jobs when nccl-tests was built without MPI=1 or with another MPI than the "
        "launcher's, or when srun lacks the right --mpi; correct that, and run the test again",
        most_running_, count_of(ranks_, "rank"), line_);
  }
}

}  // namespace collbench
