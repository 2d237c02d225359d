#include "collbench/nccl/support.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "collbench/workload/text.hpp"

namespace collbench {
namespace {

constexpr int kFirstGpuWithFloat8 = 90;

std::string needs_version(std::string_view feature, std::string_view first,
                          const NcclLibrary& nccl) {
  return fmt::format("{} needs NCCL {}, and {} is loaded; put a newer one on LD_LIBRARY_PATH",
                     feature, first, nccl.version());
}

std::optional<std::string> why_not_reduce(const Call& call, int ranks, const NcclLibrary& nccl,
                                          int oldest_gpu) {
  const Operation& operation = call.operation;
  const std::string_view type = info(operation.dtype).name;
  if (is_float8(operation.dtype) && nccl.is_before(24)) {
    return needs_version(fmt::format("reducing {}", type), "2.24", nccl);
  }
  if (is_float8(operation.dtype) && oldest_gpu < kFirstGpuWithFloat8) {
    return fmt::format(
        "reducing {} needs GPUs of sm_90 or newer, and one here is sm_{}; use another type", type,
        oldest_gpu);
  }
  if (ranks > 1 || !is_float_average(operation.dtype, operation.reduction)) {
    return std::nullopt;
  }
  // Its host code picks that kernel under a test of __CUDA_ARCH__, which is never true there.
  if (is_float8(operation.dtype)) {
    return "NCCL cannot average an 8-bit float on one rank; use more ranks or another type";
  }
  // Its kernel leaves the last elements of some counts unwritten.
  if (!call.in_place && nccl.is_before(29, 7)) {
    return needs_version("an out-of-place average of floats on one rank", "2.29.7", nccl);
  }
  return std::nullopt;
}

std::optional<std::string> why_not_symmetric(const Call& call, int ranks, const NcclLibrary& nccl) {
  constexpr int kMostRanksWithNormalFactor = 64;
  const Operation& operation = call.operation;
  // For all-reduce it picks a kernel that it was not built with. Its reduce-scatter rounds 1/n to
  // float16 and not to the type, which gives other bits once that factor is subnormal.
  if (!nccl.is_before(30) && is_float_average(operation.dtype, operation.reduction) &&
      (operation.collective == CollectiveId::allreduce ||
       (is_float8(operation.dtype) && ranks > kMostRanksWithNormalFactor))) {
    return fmt::format(
        "NCCL {} cannot give an exact average of {} in symmetric windows; use --register 1",
        nccl.version(), info(operation.dtype).name);
  }
  // Its copy engines add the root's offset to every rank's address.
  const char* const policy = std::getenv("NCCL_CTA_POLICY");
  if (policy != nullptr && (std::string_view(policy) == "2" || lower_case(policy) == "zero") &&
      operation.collective == CollectiveId::scatter && call.in_place && operation.root != 0) {
    return "with NCCL_CTA_POLICY=2, NCCL scatters in place only from root 0; use --placement out";
  }
  return std::nullopt;
}

std::optional<std::string> why_not(const Call& call, const Plan& plan, const NcclLibrary& nccl,
                                   int oldest_gpu) {
  const Collective& collective = describe(call.operation.collective);
  if (call.in_place && collective.exchanges && !plan.may_garble) {
    return fmt::format("NCCL has no in-place {}; use --placement out", collective.name);
  }
  if (plan.registration == Registration::symmetric) {
    if (auto why = why_not_symmetric(call, plan.member.ranks, nccl)) {
      return why;
    }
  }
  return collective.reduces ? why_not_reduce(call, plan.member.ranks, nccl, oldest_gpu)
                            : std::nullopt;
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
  const auto why = [&](const Call& call) { return why_not(call, plan, nccl, oldest_gpu); };
  const Call* const call = find_call(plan, why);
  return call == nullptr ? std::nullopt : why(*call);
}

std::optional<std::string> nccl_caveat(const Plan& plan, const NcclLibrary& nccl) {
  const auto is_group = [](const Step& step) {
    const auto* const launch = std::get_if<Launch>(&step.action);
    return launch != nullptr && launch->calls.size() > 1;
  };
  if (plan.registration == Registration::symmetric && nccl.is_before(28) &&
      std::ranges::any_of(plan.steps, is_group)) {
    return "NCCL 2.27 runs a group of tensors with its ordinary kernels, even in symmetric "
           "windows; use --strategy each, or NCCL 2.28";
  }
  return std::nullopt;
}

}  // namespace collbench
