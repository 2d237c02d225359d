#include "collbench/core/check/audit.hpp"

#include <functional>
#include <map>

#include "collbench/base/text.hpp"

namespace collbench {
namespace {

using Ranks = std::span<const RankSetup>;

// Says what is wrong with a rank, as the end of a sentence about its host. Empty if nothing is.
using Complaint = std::function<std::string(const RankSetup&)>;

struct Rule {
  const char* kind;
  Severity severity;
  const char* advice;
  Complaint complaint;
  bool is_of_a_rank = false;  // Otherwise it is of the whole host.
};

// The commonest value that is known. Of those that are equally common, it is the greatest.
template <typename Value>
Value commonest(const std::vector<Value>& values) {
  std::map<Value, std::size_t> counts;
  for (const Value& value : values) {
    counts[value] += value == Value() ? 0U : 1U;
  }
  return std::ranges::max_element(
             counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

Complaint differs(Ranks ranks, std::string RankSetup::*text, const char* what) {
  return [=, usual = commonest(mapped(ranks, text))](const RankSetup& rank) {
    return (rank.*text).empty() || rank.*text == usual
               ? ""
               : fmt::format("{} is {}, where most have {}", what, readable(rank.*text),
                             readable(usual));
  };
}

// Slots of one host can differ by design, so a rank is compared with the same one of other hosts.
// `known` is a number that tells a count of 0 from one that could not be read.
Complaint has_less(Ranks ranks, double RankLinks::*number, const char* what,
                   double RankLinks::*known = nullptr) {
  std::map<std::optional<int>, double> usual;
  for (const auto& alike : grouped_by(std::vector(ranks.begin(), ranks.end()),
                                      [](const RankSetup& rank) { return rank.part.local_rank; })) {
    usual[alike[0].part.local_rank] =
        commonest(mapped(alike, [&](const RankSetup& rank) { return rank.links.*number; }));
  }
  return [=](const RankSetup& rank) {
    const double own = rank.links.*number;
    const double others = usual.at(rank.part.local_rank);
    return own < others && rank.links.*(known == nullptr ? number : known) > 0
               ? fmt::format("{} is {:g}, where other hosts have {:g}", what, own, others)
               : "";
  };
}

Complaint is_narrowed(double RankLinks::*lanes, double RankLinks::*most, const char* whose) {
  return [=](const RankSetup& rank) {
    return rank.links.*lanes > 0 && rank.links.*lanes < rank.links.*most
               ? fmt::format("the {} PCIe link has {:g} of its {:g} lanes", whose,
                             rank.links.*lanes, rank.links.*most)
               : "";
  };
}

Complaint has(bool RankLinks::*flag, const char* what) {
  return [=](const RankSetup& rank) { return std::string(rank.links.*flag ? what : ""); };
}

std::vector<Rule> rules_for(Ranks ranks) {
  using enum Severity;
  using Links = RankLinks;
  constexpr const char* kReseat =
      "The link trained below its rate, or its slot is slower; compare LnkCap and LnkSta in lspci "
      "-vv, then reboot, and reseat the card if it stays.";
  constexpr const char* kPort =
      "Suspect a cable, a transceiver or the switch's port; see ibstat, and reset the port.";
  const bool has_rdma =
      std::ranges::any_of(ranks, [](const auto& rank) { return rank.links.rdma_ports > 0; });
  return {
      {"gpus_differ", exclude, "The host is of another kind; leave it out of the job.",
       differs(ranks, &RankSetup::gpu, "the GPU")},
      {"gpus_differ", exclude,
       "A GPU has fallen off the bus, or is hidden; see nvidia-smi, dmesg and "
       "CUDA_VISIBLE_DEVICES.",
       has_less(ranks, &Links::gpus, "the number of GPUs")},
      {"nccl_differs", exclude,
       "NCCL refuses ranks of different versions; give every host the same image or "
       "LD_LIBRARY_PATH.",
       differs(ranks, &RankSetup::nccl, "NCCL")},
      {"driver_differs", warning, "The host missed an update; install one driver everywhere.",
       differs(ranks, &RankSetup::driver, "the driver")},
      {"link_down", exclude,
       "An NVLink is down; see nvidia-smi nvlink -s and the fabric manager's log, and reset the "
       "GPU.",
       has_less(ranks, &Links::nvlinks, "the number of active NVLinks", &Links::architecture),
       true},
      {"link_down", exclude, kPort,
       [less = has_less(ranks, &Links::rdma_ports, "the number of active RDMA ports"),
        has_rdma](const RankSetup& rank) {
         return has_rdma && rank.links.rdma_ports == 0 ? "no RDMA port is active, unlike elsewhere"
                                                       : less(rank);
       }},
      {"trained_down", exclude, kPort, has_less(ranks, &Links::nic_gbit, "the NIC's Gbit/s"), true},
      {"trained_down", exclude, kReseat, has_less(ranks, &Links::gpu_lanes, "the GPU's PCIe width"),
       true},
      {"trained_down", exclude, kReseat, has_less(ranks, &Links::nic_lanes, "the NIC's PCIe width"),
       true},
      {"trained_down", exclude, kReseat,
       has_less(ranks, &Links::nic_transfers, "the NIC's PCIe GT/s"), true},
      // A GPU lowers its link's speed to save power.
      {"trained_down", warning, kReseat,
       has_less(ranks, &Links::gpu_transfers, "the GPU's PCIe GT/s"), true},
      {"trained_down", warning, kReseat,
       is_narrowed(&Links::gpu_lanes, &Links::gpu_most_lanes, "GPU's"), true},
      {"trained_down", warning, kReseat,
       is_narrowed(&Links::nic_lanes, &Links::nic_most_lanes, "NIC's"), true},
      {"far_nic", warning,
       "Its own NIC is down or missing, so its traffic crosses the CPUs; see nvidia-smi topo -m.",
       has(&Links::has_far_nic, "the nearest active NIC is on another NUMA node than the GPU"),
       true},
      {"far_cores", warning,
       "The launcher bound it there; use mpirun -bind-to none, or srun --cpu-bind=none.",
       has(&Links::has_far_cores, "the rank can use no core near its GPU"), true}};
}

void apply_rule(const Rule& rule, Ranks ranks, std::vector<CheckFinding>& findings) {
  std::map<std::string, std::pair<std::set<std::string>, std::set<int>>> places;
  for (const RankSetup& rank : ranks) {
    if (const std::string complaint = rule.complaint(rank); !complaint.empty()) {
      places[complaint].first.insert(rank.part.host);
      places[complaint].second.insert(rank.part.local_rank.value_or(0));
    }
  }
  for (const auto& place : places) {
    CheckFinding finding{rule.kind, rule.severity};
    append(finding.hosts, place.second.first);
    append(finding.local_ranks, rule.is_of_a_rank ? place.second.second : std::set<int>());
    finding.message = fmt::format(
        "{}{}: {}",
        rule.is_of_a_rank ? fmt::format("local {} of ", list_ranks(finding.local_ranks)) : "",
        first_few(mapped(finding.hosts, readable), 4), place.first);
    finding.advice = rule.advice;
    findings.push_back(std::move(finding));
  }
}

// NCCL's own figures, in src/graph/topo.h.
double rate_of_an_nvlink(double architecture) {
  return architecture >= 100 ? 40.1 : architecture >= 90 ? 20.6 : 20;
}

}  // namespace

std::vector<CheckFinding> audit(Ranks ranks) {
  std::vector<CheckFinding> findings;
  for (const Rule& rule : rules_for(ranks)) {
    apply_rule(rule, ranks, findings);
  }
  return findings;
}

SurveyedLinks usual_links(Ranks ranks) {
  const auto usual = [&](auto RankLinks::*member) {
    return commonest(mapped(ranks, [&](const RankSetup& rank) { return rank.links.*member; }));
  };
  SurveyedLinks links;
  if (const double count = usual(&RankLinks::nvlinks); usual(&RankLinks::has_nvswitch)) {
    const double each = rate_of_an_nvlink(usual(&RankLinks::architecture));
    links.nvlink = {count * each,
                    fmt::format("a GPU has {:g} NVLinks to an NVSwitch, and NCCL gets "
                                "{:g} GB/s of each",
                                count, each)};
  }
  const double gbit = usual(&RankLinks::nic_gbit);
  if (gbit == 0) {
    return links;
  }
  constexpr double kGbitOfTcp = 10;
  links.network = {gbit, fmt::format("the NICs report {:g} Gbit/s", gbit)};
  // NCCL counts 12 GB/s for 16 lanes of 8 GT/s. A Grace GPU shows one lane, which it does not use.
  const double lanes = usual(&RankLinks::gpu_most_lanes);
  const double pcie_gbit = 100 * lanes / 16 * usual(&RankLinks::gpu_most_transfers) / 8;
  if (usual(&RankLinks::rdma_ports) == 0 && gbit > kGbitOfTcp) {
    links.network = {kGbitOfTcp, fmt::format("{} without RDMA, of which TCP is asked for only {:g}",
                                             links.network->reason, kGbitOfTcp)};
  } else if (lanes > 1 && pcie_gbit > 0 && pcie_gbit < gbit) {
    links.network = {pcie_gbit, fmt::format("{}, but a GPU's PCIe link carries {:g}",
                                            links.network->reason, pcie_gbit)};
  }
  std::map<std::string, std::set<std::string>> nics;
  for (const RankSetup& rank : ranks) {
    nics[rank.part.host].insert(rank.nic);
  }
  links.nics = commonest(
      mapped(nics, [](const auto& host) { return static_cast<int>(host.second.size()); }));
  return links;
}

}  // namespace collbench
