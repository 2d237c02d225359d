#pragma once

#include <cstddef>
#include <cstdint>

namespace collbench {

// Notices that several nccl-tests jobs printed into one log at the same time. Their rows cannot be
// told apart. Each job lists one rank 0 as it starts, and prints one summary as it ends.
class MixedJobs {
 public:
  void see_rank(std::uint64_t rank, bool is_in_table_already, std::size_t line);
  void see_summary(bool ends_a_table, std::size_t line);

  // Throws InputError with the cause alone.
  void require_none() const;

 private:
  std::size_t running_ = 0;
  std::size_t most_running_ = 0;
  std::uint64_t ranks_ = 0;
  std::size_t line_ = 0;  // The first that shows the mixing, or 0.
};

}  // namespace collbench
