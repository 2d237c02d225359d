// The collectives that one rank of a real job issued.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "collbench/core/workload/workload.hpp"

namespace collbench {

// This is trivially copyable, so that a list of them can be sent to other ranks as bytes.
struct TracedOperation {
  std::uint64_t count = 0;
  int ranks = 0;  // The size of its group, or 0 if the trace does not say.
  int root = 0;
  CollectiveId collective = CollectiveId::allreduce;
  DType dtype = DType::float32;
  Reduction reduction = Reduction::sum;

  Operation operation() const { return {collective, dtype, reduction, root, count}; }
};

// Counts the entries of a trace that cannot be replayed, for each reason.
class LeftOut {
 public:
  // The reason completes a note that starts "left out 3: ".
  void add(const std::string& reason, std::uint64_t count = 1);
  std::vector<std::string> notes() const;

 private:
  std::map<std::string, std::uint64_t> counts_;
};

struct Trace {
  std::string kind;  // Such as "an NCCL debug log".
  std::vector<TracedOperation> operations;
  LeftOut left_out;
  std::vector<std::string> notes;
  bool is_step_file = false;  // If so, all else is empty, and sources/steps reads the file.
};

struct TraceSource {
  std::string path;
  std::string process;  // HOST or HOST:PID in an NCCL log. If empty, the log's first process.
};

// Tells the format by the content, and streams the file. The trace's notes include what was left
// out. Throws InputError naming the file, also if there is no operation.
Trace read_trace(const TraceSource& source, const std::function<void()>& on_progress = {});

// `rank0` for rank0.pt.trace.json.gz.
std::string trace_name_of(const std::string& path);

}  // namespace collbench
