// The collectives that one rank of a real job issued.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "collbench/core/workload/workload.hpp"

namespace collbench {

// Plain bytes, so that a list of them can be sent to other ranks.
struct TracedOperation {
  std::uint64_t count = 0;
  int ranks = 0;  // Of its group; 0 if the trace does not say.
  int root = 0;
  CollectiveId collective = CollectiveId::allreduce;
  DType dtype = DType::float32;
  Reduction reduction = Reduction::sum;

  Operation operation() const { return {collective, dtype, reduction, root, count}; }
};

// How many entries of a trace are no operation of ours, by the reason.
class LeftOut {
 public:
  // The reason follows "left out 3: ".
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
};

// Throws InputError past the limit on operations.
void require_room_for_one_more(std::size_t operations);

struct TraceSource {
  std::string path;
  std::string process;  // Of an NCCL log: HOST or HOST:PID. The first that it has if empty.
};

// Tells the format by the content, and streams the file. Its notes end up complete, with what was
// left out. Throws InputError naming the file, also if there is no operation.
Trace read_trace(const TraceSource& source, const std::function<void()>& on_progress = {});

// `rank0` for rank0.pt.trace.json.gz.
std::string trace_name_of(const std::string& path);

}  // namespace collbench
