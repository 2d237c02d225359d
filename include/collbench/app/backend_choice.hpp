#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collbench/app/options/request.hpp"
#include "collbench/backends/timeline/timeline.hpp"
#include "collbench/base/cli/version.hpp"
#include "collbench/core/plan/backend.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

struct ChosenBackend {
  std::unique_ptr<Backend> backend;
  std::string reason;
  std::vector<std::string> notes;  // For the header, since they bear on how to read the times.
  bool shares_gpus = false;
};

// Collective. Throws InputError on every rank if NCCL is asked for and cannot run.
ChosenBackend choose_backend(const Request& request, BackendChoice choice, const Group& group,
                             const Timeline& timeline);

// For --version. It needs neither a GPU nor a running MPI.
std::vector<VersionLine> backend_libraries();

}  // namespace collbench
