// The traces of a job's ranks, read together.
#pragma once

#include <span>

#include "collbench/sources/traces/trace.hpp"

namespace collbench {

struct TracedJob {
  // At least one, in the order of their ranks. If there are several, each has its rank.
  std::vector<Trace> traces;
  int ranks = 0;  // 0 if no trace tells.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;  // One for each file that is damaged, and so was not used.

  bool is_step_file() const { return traces.front().format == TraceFormat::step_file; }
  std::vector<int> missing_ranks() const;
};

// The file itself, or the files in a folder.
std::vector<std::string> trace_files_at(const std::string& path);

// Reads files and folders in parallel, each as `settings` says. Throws InputError, naming the
// files, if none can be read or they are not of one job. Only the calling thread calls
// `on_progress`.
TracedJob read_job(const std::vector<std::string>& paths, const TraceSource& settings,
                   const std::function<void()>& on_progress = {});

}  // namespace collbench
