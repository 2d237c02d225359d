#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "collbench/backends/nccl/context.hpp"
#include "collbench/backends/nccl/registration.hpp"
#include "collbench/core/plan/backend.hpp"

namespace collbench {

class NcclArena final : public Arena {
 public:
  NcclArena(NcclContext& context, std::uint64_t bytes, Registration registration);
  NcclArena(const NcclArena&) = delete;
  NcclArena& operator=(const NcclArena&) = delete;
  ~NcclArena() override;

  std::unique_ptr<Executable> prepare(const Plan& plan) override;

  NcclContext& context() const { return context_; }
  Storage storage_for(const Plan& plan) const {
    return {plan, memory_, allocator_, context_.timeline};
  }

  // Collective. The lanes of NcclControls::lanes_of, connected and with the memory registered.
  std::vector<const NcclLane*> registered_lanes(const Plan& plan);
  // Whether NCCL has taken every registration so far as a symmetric window.
  bool has_windows() const;

 private:
  NcclContext& context_;
  Registration registration_;
  Allocator allocator_;
  Memory memory_;
  std::map<const NcclLane*, RegisteredBuffer> registered_;
  bool was_captured_ = false;
};

}  // namespace collbench
