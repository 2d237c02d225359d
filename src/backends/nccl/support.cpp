#include "collbench/backends/nccl/support.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "collbench/backends/nccl/variables.hpp"

namespace collbench {
namespace {

constexpr int kFirstGpuWithFloat8 = 90;

std::string needs_version(std::string_view feature, std::string_view first,
                          const NcclLibrary& nccl) {
  return fmt::format("{} needs NCCL {}, and {} is loaded; put a newer one on LD_LIBRARY_PATH",
                     feature, first, nccl.version());
}

std::optional<std::string> why_not_reduce(const Call& call, const NcclLibrary& nccl,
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
  if (call.member.ranks > 1 || !is_float_average(operation.dtype, operation.reduction)) {
    return std::nullopt;
  }
  // NCCL's host code picks that kernel under a test of __CUDA_ARCH__, which is never true there.
  if (is_float8(operation.dtype)) {
    return "NCCL cannot average an 8-bit float on one rank; use more ranks or another type";
  }
  // NCCL's kernel leaves the last elements of some counts unwritten.
  if (!call.in_place && nccl.is_before(29, 7)) {
    return needs_version("an out-of-place average of floats on one rank", "2.29.7", nccl);
  }
  return std::nullopt;
}

std::optional<std::string> why_not_symmetric(const Call& call, const NcclLibrary& nccl) {
  constexpr int kMostRanksWithNormalFactor = 64;
  const Operation& operation = call.operation;
  // For all-reduce NCCL picks a kernel that it was not built with. Its reduce-scatter rounds 1/n to
  // float16 and not to the type, which gives other bits once that factor is subnormal.
  if (!nccl.is_before(30) && is_float_average(operation.dtype, operation.reduction) &&
      (operation.collective == CollectiveId::allreduce ||
       (is_float8(operation.dtype) && call.member.ranks > kMostRanksWithNormalFactor))) {
    return fmt::format(
        "NCCL {} cannot give an exact average of {} in symmetric windows; use --register 1",
        nccl.version(), info(operation.dtype).name);
  }
  // NCCL's copy engines add the root's offset to every rank's address.
  if (prefers_copy_engines() && operation.collective == CollectiveId::scatter && call.in_place &&
      operation.root != 0) {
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
    if (auto why = why_not_symmetric(call, nccl)) {
      return why;
    }
  }
  return collective.reduces ? why_not_reduce(call, nccl, oldest_gpu) : std::nullopt;
}

bool has_a_group(const Plan& plan) {
  return std::ranges::any_of(plan.actions,
                             [](const Action& action) { return action.calls().size() > 1; });
}

// NCCL 2.28.7's release notes name both causes: grouped calls, and sizes not divisible by 8.
bool corrupts_symmetric_data(const Plan& plan, const NcclLibrary& nccl) {
  constexpr std::uint64_t kSafeMultiple = 8;
  if (plan.registration != Registration::symmetric || nccl.is_before(28) ||
      !nccl.is_before(28, 7)) {
    return false;
  }
  const auto is_at_risk = [grouped = has_a_group(plan)](const Call& call) {
    const Operation& operation = call.operation;
    const bool has_kernel =
        operation.collective == CollectiveId::allreduce ||
        (!operation.size.is_uneven() && (operation.collective == CollectiveId::allgather ||
                                         operation.collective == CollectiveId::reducescatter));
    return has_kernel && (grouped || operation.bytes({0, 1}) % kSafeMultiple != 0);
  };
  return find_call(plan, is_at_risk) != nullptr;
}

// Names the feature, if any, that keeps NCCL from using a symmetric kernel or the copy engines.
std::optional<std::string> beyond_windows(const Operation& operation, const NcclLibrary& nccl) {
  const Collective& collective = describe(operation.collective);
  if (operation.size.is_uneven()) {
    return "uneven shards";
  }
  if (operation.collective == CollectiveId::allgather ||
      (collective.sharded && !collective.reduces && prefers_copy_engines() &&
       !nccl.is_before(28))) {
    return std::nullopt;
  }
  if (!collective.reduces || collective.rooted) {
    return std::string(collective.name);
  }
  if (operation.reduction != Reduction::sum &&
      (operation.reduction != Reduction::avg || nccl.is_before(30))) {
    return fmt::format("--op {}", name_of(operation.reduction));
  }
  if (!info(operation.dtype).is_float() || operation.dtype == DType::float64) {
    return fmt::format("reducing {}", info(operation.dtype).name);
  }
  return std::nullopt;
}

// Launch ordering applies to the whole run, so it also slows cases with one stream.
std::optional<std::string> order_caveat(const NcclLibrary& nccl, bool several_lanes) {
  if (!several_lanes || !orders_launches(nccl)) {
    return std::nullopt;
  }
  return fmt::format(
      "{}=1 keeps several streams from deadlock, and adds to every launch of this run; a job on "
      "several streams needs it too, and --streams 1 does not",
      kLaunchOrderVariable);
}

std::optional<std::string> lanes_caveat(const Plan& plan, const NcclLibrary& nccl, int driver) {
  if (plan.streams == 1 || plan.member.ranks == 1) {
    return std::nullopt;
  }
  if (!orders_launches(nccl)) {
    return fmt::format(
        "several streams can deadlock if their kernels do not fit on a GPU together; if the job "
        "hangs, {}, or use NCCL 2.26 with {}=1",
        plan.parts.empty() ? "use --streams 1" : "leave out --overlap", kLaunchOrderVariable);
  }
  if (const int needed = plan.recorded ? 12090 : 12030; driver < needed) {
    return fmt::format(
        "{}=1 makes NCCL run the streams{} one after another, unless the driver is for CUDA {}; "
        "set it to 0 to overlap them, at the risk of a deadlock",
        kLaunchOrderVariable, plan.recorded ? " of a graph" : "", plan.recorded ? "12.9" : "12.3");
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
  if (corrupts_symmetric_data(plan, nccl)) {
    return needs_version(
        "--register 2 with a group of tensors, or sizes that are no multiple of 8 bytes,", "2.28.7",
        nccl);
  }
  const auto why = [&](const Call& call) { return why_not(call, plan, nccl, oldest_gpu); };
  const Call* const call = find_call(plan, why);
  return call == nullptr ? std::nullopt : why(*call);
}

std::optional<std::string> why_no_symmetric_kernel(const Plan& plan, const NcclLibrary& nccl) {
  if (plan.member.ranks == 1) {
    return "one rank communicates nothing";
  }
  if (is_turned_off("NCCL_WIN_ENABLE")) {
    return "NCCL_WIN_ENABLE is 0";
  }
  const auto lack = [&](const Call& call) { return beyond_windows(call.operation, nccl); };
  if (const Call* const call = find_call(plan, lack)) {
    return fmt::format("NCCL {} has no symmetric kernel for {}", nccl.version(), *lack(*call));
  }
  if (nccl.is_before(28) && has_a_group(plan)) {
    return "NCCL 2.27 has no symmetric kernel for a group; use --strategy each, or NCCL 2.28.7";
  }
  return std::nullopt;
}

std::vector<std::string> nccl_caveats(const Plan& plan, const NcclLibrary& nccl, int oldest_driver,
                                      bool several_lanes) {
  std::vector<std::string> caveats;
  if (plan.registration == Registration::symmetric) {
    caveats.emplace_back(
        "symmetric kernels also need NVLink between all the GPUs, and NCCL does not report a lack "
        "of it; NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=TUNING shows which kernels ran");
    // These releases launch their symmetric kernels early, and left out the wait inside them.
    if (!nccl.is_before(28) && nccl.is_before(30, 7) && plan.staging_bytes > 0) {
      caveats.emplace_back(
          "before NCCL 2.30.7 a symmetric kernel does not wait for the kernel that packs its "
          "input; if the data is wrong, try that release, or --register 1");
    }
  }
  append(caveats, present_in(std::array{order_caveat(nccl, several_lanes),
                                        lanes_caveat(plan, nccl, oldest_driver)}));
  return caveats;
}

}  // namespace collbench
