// --algo on MPICH, whose algorithms are chosen by control variables.
#pragma once

#include <deque>
#include <map>

#include "collbench/backends/mpi/control_variable.hpp"
#include "collbench/core/plan/library_controls.hpp"
#include "collbench/core/plan/plan.hpp"
#include "collbench/runtime/ranks/group.hpp"

namespace collbench {

class MpiControls final : public LibraryControls {
 public:
  // A value of a variable, as the environment and as the tools interface take it.
  struct Setting {
    std::string variable;
    std::string text;
    int value = 0;
  };

  explicit MpiControls(const Group& group) : group_(group) {}

  LibraryCall kind_of(const Operation& operation) const override;
  LibraryOffer offer(const std::string& function) const override;
  DeployedFiles deploy(const Deployment& deployment, const std::string& folder) const override;

  std::optional<std::string> why_unsupported(const Plan& plan) const;
  // What forces the plan's algorithms, which must be supported.
  std::vector<Setting> settings_for(const Plan& plan) const;

 private:
  std::optional<Setting> find_setting(const std::string& variable, const std::string& name) const;
  const std::vector<std::string>& names_of(const std::string& variable) const;
  std::vector<Setting> settings_for(const std::string& function,
                                    const std::string& algorithm) const;

  const Group& group_;
  mutable std::map<std::string, std::vector<std::string>> names_;
};

// Forces a plan's algorithms between apply() and restore(), so that the collectives with which the
// ranks coordinate keep MPICH's own.
class ForcedAlgorithms {
 public:
  ForcedAlgorithms(const Plan& plan, const MpiControls& controls);

  void apply() const;
  void restore() const;

 private:
  struct Change {
    Change(const std::string& name, int to) : variable(name), forced(to) {}

    ControlVariable variable;
    int forced;
    int usual = variable.read();
  };

  std::deque<Change> changes_;
};

}  // namespace collbench
