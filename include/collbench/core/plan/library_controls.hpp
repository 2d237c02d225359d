// What can be forced on a back end's library, and how a job is given the same settings.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "collbench/core/workload/library_choice.hpp"
#include "collbench/core/workload/workload.hpp"

namespace collbench {

// The values of one of kLibraryAxes, for one of the library's functions.
struct AxisOffer {
  std::vector<std::string> values;
  std::string set_by;  // The user's own NAME=VALUE, if the environment already restricts the axis.
};

struct LibraryOffer {
  std::array<AxisOffer, kLibraryAxes.size()> axes;
  // The algorithms that a variable may force on a whole job, since no call then fails.
  std::vector<std::string> safe_for_a_job;
  bool takes_table = false;  // A job can be given a choice for each size.
};

// What a search has settled on. There are no rules if the defaults stay.
struct Deployment {
  LibraryRules rules;
  bool is_by_size = false;
};

struct DeployedFiles {
  std::vector<std::string> variables;                       // As NAME=VALUE.
  std::vector<std::pair<std::string, std::string>> others;  // The name and content of each file.
  std::vector<std::string> cautions;
};

// Nothing here talks to another rank.
class LibraryControls {
 public:
  virtual ~LibraryControls() = default;

  // The same on every rank.
  virtual LibraryCall kind_of(const Operation& operation) const = 0;
  virtual LibraryOffer offer(const std::string& function) const = 0;

  LibraryChoice choice_under(const LibraryRules& rules, const Operation& operation) const {
    const LibraryCall kind = kind_of(operation);
    return choice_for(rules, kind, operation.whole_bytes(kind.ranks));
  }

  // Throws InputError if a result of a search could not be deployed from this environment.
  virtual void require_deployable() const {}
  // `folder` is the absolute path that the files will have.
  virtual DeployedFiles deploy(const Deployment& deployment, const std::string& folder) const = 0;
};

}  // namespace collbench
