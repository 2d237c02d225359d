#include "collbench/backends/nccl/controls.hpp"

#include <set>

#include "collbench/backends/nccl/calls.hpp"
#include "collbench/backends/nccl/variables.hpp"
#include "collbench/backends/tuner/table.hpp"
#include "collbench/base/text.hpp"

namespace collbench {
namespace {

std::vector<std::string> algorithms_of(const std::string& function, bool is_uneven = false) {
  if (function == "allreduce") {
    return {"ring", "tree", "nvls", "nvls_tree", "collnet_direct", "collnet_chain"};
  }
  if ((function == "allgather" || function == "reducescatter") && !is_uneven) {
    return {"ring", "pat", "nvls", "collnet_direct"};
  }
  return {"ring"};
}

// These two run on every topology, with every type and protocol.
bool is_universal(const std::string& algorithm) {
  return algorithm == "ring" || algorithm == "tree";
}

}  // namespace

LibraryCall NcclControls::kind_of(const Operation& operation) const {
  const int ranks = operation.group_size(group_.partition().group_size());
  // Such as "ncclAllReduce", or "grouped ncclBroadcast" for uneven shards.
  const std::string call = lower_case(nccl_call_name(operation, nccl_));
  // From 2.29.2 NCCL fuses such broadcasts, and takes its settings for them from the all-gather.
  const bool is_fused = operation.collective == CollectiveId::allgather &&
                        !nccl_.is_before(29, 2) && !is_turned_off("NCCL_ALLGATHERV_ENABLE");
  const std::string function =
      is_fused ? "allgather" : call.substr(call.rfind("nccl") + std::string_view("nccl").size());
  return {std::ranges::count(tuner::kFunctions, function) > 0 ? function : "", ranks,
          settings_.gpus.shared ? ranks : group_.nodes_of(operation.group.get())};
}

LibraryOffer NcclControls::offer(const std::string& function) const {
  LibraryOffer offer{.takes_table = !nccl_.is_before(22) && nccl_.loads_any_plugin()};
  auto& [algorithms, protocols, ctas] = offer.axes;
  if (!function.empty()) {
    algorithms = {algorithms_of(function), first_set_of({"NCCL_ALGO"})};
    protocols = {{tuner::kProtocols.begin(), tuner::kProtocols.end()},
                 first_set_of({"NCCL_PROTO"})};
  }
  ctas = {
      {"1", "2", "4", "8", "16", "32"},
      first_set_of({"NCCL_MIN_CTAS", "NCCL_MAX_CTAS", "NCCL_MIN_NCHANNELS", "NCCL_MAX_NCHANNELS"})};
  offer.safe_for_a_job = filtered(algorithms.values, is_universal);
  return offer;
}

std::optional<std::string> NcclControls::why_unsupported(const LibraryRules& rules,
                                                         const Operation& operation) const {
  const std::string function = kind_of(operation).function;
  const LibraryChoice choice = choice_under(rules, operation);
  const std::string& algorithm = choice.algorithm;
  if (function.empty() || algorithm.empty()) {
    return std::nullopt;
  }
  if (const auto known = algorithms_of(function, operation.size.is_uneven());
      std::ranges::count(known, algorithm) == 0) {
    return fmt::format("NCCL's {} has no algorithm {}; use one of: {}", function, quote(algorithm),
                       joined(known));
  }
  if (!is_universal(algorithm) && !choice.protocol.empty() && choice.protocol != "simple") {
    return fmt::format("NCCL's {} has only the protocol simple", algorithm);
  }
  if (!is_universal(algorithm) && nccl_.is_before(24)) {
    return fmt::format("{} needs NCCL 2.24, since {} silently runs a ring where it cannot run that",
                       algorithm, nccl_.version());
  }
  return std::nullopt;
}

std::optional<std::string> NcclControls::why_unsupported(const Plan& plan) const {
  const LibraryChoice& first = plan.library.front().choice;
  const auto has_algorithms = [&](const Call& call) {
    return !kind_of(call.operation).function.empty();
  };
  if (first.restricts_algorithms()) {
    if (find_call(plan, has_algorithms) == nullptr) {
      return "NCCL runs this as sends and receives, which have no algorithm or protocol to choose; "
             "only --ctas applies";
    }
    if (plan.registration == Registration::symmetric) {
      return "symmetric kernels have no algorithm or protocol to choose; use --register 1";
    }
  }
  if (const std::string set_by = offer("").axes.back().set_by;
      !first.ctas.empty() && !set_by.empty()) {
    return fmt::format("{} overrides --ctas; unset it", set_by);
  }
  if (nccl_.is_before(25) && parse_digits(first.ctas) > 32U) {
    return fmt::format("NCCL {} has at most 32 CTAs", nccl_.version());
  }
  const auto why = [&](const Call& call) { return why_unsupported(plan.library, call.operation); };
  const Call* const call = find_call(plan, why);
  return call == nullptr ? std::nullopt : why(*call);
}

// Rules by size are made only for plans whose launches have one call each.
Lane NcclControls::lane_of(const Plan& plan, const Action& action) const {
  Lane lane = plan.lanes[action.lane];
  if (!plan.library.empty() && !action.calls().empty()) {
    const Operation& first = action.calls().front().operation;
    const LibraryChoice choice = choice_under(plan.library, first);
    lane.choice = kind_of(first).function.empty() ? LibraryChoice{.ctas = choice.ctas} : choice;
  }
  return lane;
}

std::vector<Lane> NcclControls::lanes_of(const Plan& plan) const {
  std::vector<Lane> lanes = plan.lanes;
  if (plan.library.empty()) {
    return lanes;
  }
  std::set<Lane> tuned;
  for (const Action& action : plan.actions) {
    tuned.insert(lane_of(plan, action));
  }
  // Not every member of a lane sends or receives on it, yet all must make its communicator.
  for (Lane lane : plan.lanes) {
    lane.choice = {.ctas = choice_for(plan.library, {}, 0).ctas};
    tuned.insert(std::move(lane));
  }
  append(lanes, filtered(tuned, [](const Lane& lane) { return !lane.choice.is_default(); }));
  return lanes;
}

}  // namespace collbench
