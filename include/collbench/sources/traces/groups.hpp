// Which group a call was on. Only newer traces of NCCL state it in full.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "collbench/base/json.hpp"
#include "collbench/sources/traces/trace.hpp"

namespace collbench {

// Fills Trace::groups while a file is read.
class GroupTable {
 public:
  explicit GroupTable(Trace& trace) : trace_(&trace) {}

  // The place of a group in Trace::groups. Either argument may be unknown, as "" or 0.
  std::uint32_t find(std::string_view name, int size);
  // Takes a list as numbers_in does. A group that has its ranks keeps them.
  void set_ranks(std::uint32_t group, const Json& ranks);
  // The same for a list that was shortened. A stride below 1 means that the ranks have none.
  void set_stride(std::uint32_t group, const Json& start, const Json& stride);

  // Takes PyTorch's pg_config, which lists the rank's groups in the order of their creation.
  void list_groups(const Json& config);
  // gloo names no group, but each has two threads of its own, which are created in that order too.
  // Takes the threads that did work, each with the size of its group or 0. Gives each its group, or
  // nothing if the threads do not tell.
  std::map<std::uint64_t, std::uint32_t> groups_of_threads(
      const std::map<std::uint64_t, int>& sizes);
  // Gives a group that has no name the ranks of the only listed group that fits it.
  void finish();

 private:
  Trace* trace_;
  std::map<std::pair<std::string, int>, std::uint32_t> places_{{{"", 0}, 0}};
  std::uint64_t members_ = 0;
};

std::vector<int> strided_ranks(int first, int stride, int size);

// Throws InputError if a trace's groups have too many members in all.
void require_room_for_members(std::uint64_t members);

// Gives the groups of a job's traces the sizes and ranks that they lack, from the other traces or
// by assumption, and makes all-to-alls even where they may be. `job_ranks` may be 0.
void complete_groups(std::span<Trace> traces, int job_ranks);

}  // namespace collbench
