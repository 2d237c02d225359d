#include "collbench/nccl/support.hpp"

#include <fmt/format.h>

namespace collbench {
namespace {

constexpr int kFirstGpuWithFloat8 = 90;

std::string needs_version(std::string_view feature, std::string_view first,
                          const NcclLibrary& nccl) {
  return fmt::format("{} needs NCCL {}, and {} is loaded; put a newer one on LD_LIBRARY_PATH",
                     feature, first, nccl.version());
}

std::optional<std::string> why_not_float8(const Plan& plan, const NcclLibrary& nccl,
                                          int oldest_gpu) {
  const auto reduces_float8 = [](const Call& call) {
    return is_float8(call.operation.dtype) && describe(call.operation.collective).reduces;
  };
  const Call* const call = find_call(plan, reduces_float8);
  if (call == nullptr) {
    return std::nullopt;
  }
  const std::string feature = fmt::format("reducing {}", info(call->operation.dtype).name);
  if (!nccl.has_float8()) {
    return needs_version(feature, "2.24", nccl);
  }
  if (oldest_gpu < kFirstGpuWithFloat8) {
    return fmt::format("{} needs GPUs of sm_90 or newer, and one here is sm_{}; use another type",
                       feature, oldest_gpu);
  }
  // Its host code picks that kernel under a test of __CUDA_ARCH__, which is never true there.
  if (plan.member.ranks == 1 && call->operation.reduction == Reduction::avg) {
    return "NCCL cannot average an 8-bit float on one rank; use more ranks or another type";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_nccl_cannot(const Plan& plan, const NcclLibrary& nccl,
                                           int oldest_gpu) {
  if (plan.registration == Registration::local && nccl.comm_register == nullptr) {
    return needs_version("--register 1", "2.19", nccl);
  }
  if (plan.registration == Registration::symmetric && nccl.window_register == nullptr) {
    return needs_version("--register 2", "2.27", nccl);
  }
  const auto garbles = [](const Call& call) {
    return call.in_place && describe(call.operation.collective).exchanges;
  };
  if (const Call* const call = find_call(plan, garbles); call != nullptr && !plan.may_garble) {
    return fmt::format("NCCL has no in-place {}; use --placement out",
                       describe(call->operation.collective).name);
  }
  return why_not_float8(plan, nccl, oldest_gpu);
}

}  // namespace collbench
