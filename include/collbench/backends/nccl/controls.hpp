// --algo, --proto and --ctas on NCCL, where each choice has communicators of its own.
#pragma once

#include "collbench/backends/nccl/backend.hpp"
#include "collbench/backends/nccl/library.hpp"
#include "collbench/core/plan/library_controls.hpp"

namespace collbench {

class NcclControls final : public LibraryControls {
 public:
  NcclControls(const Group& group, const NcclLibrary& nccl, const NcclSettings& settings)
      : group_(group), nccl_(nccl), settings_(settings) {}

  LibraryCall kind_of(const Operation& operation) const override;
  LibraryOffer offer(const std::string& function) const override;
  void require_deployable() const override;
  DeployedFiles deploy(const Deployment& deployment, const std::string& folder) const override;

  // As far as that can be known without asking NCCL.
  std::optional<std::string> why_unsupported(const Plan& plan) const;

  // The plan's own lanes, and after them those that its rules need, in an order that all ranks
  // share.
  std::vector<Lane> lanes_of(const Plan& plan) const;
  Lane lane_of(const Plan& plan, const Action& action) const;

 private:
  std::optional<std::string> why_unsupported(const LibraryRules& rules,
                                             const Operation& operation) const;

  const Group& group_;
  const NcclLibrary& nccl_;
  const NcclSettings& settings_;
};

}  // namespace collbench
