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

// Of values that are equally common, it is the greatest.
template <typename Value>
Value commonest(const std::vector<Value>& values) {
  std::map<Value, std::size_t> counts;
  for (const Value& value : values) {
    ++counts[value];
  }
  return std::ranges::max_element(
             counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

template <typename Value>
Value usual_of(Ranks ranks, Value RankLinks::*member) {
  return commonest(mapped(ranks, [&](const RankSetup& rank) { return rank.links.*member; }));
}

Complaint differs(Ranks ranks, std::string RankSetup::*text, const char* what) {
  return [=, usual = commonest(mapped(ranks, text))](const RankSetup& rank) {
    return (rank.*text).empty() || usual.empty() || rank.*text == usual
               ? ""
               : fmt::format("{} is {}, where most have {}", what, readable(rank.*text),
                             readable(usual));
  };
}

// Slots of one host can differ by design, so a rank is compared with the same one of other hosts.
Complaint has_less(Ranks ranks, double RankLinks::*number, const char* what) {
  std::map<std::optional<int>, double> usual;
  for (const auto& alike : grouped_by(std::vector(ranks.begin(), ranks.end()),
                                      [](const RankSetup& rank) { return rank.part.local_rank; })) {
    usual[alike[0].part.local_rank] =
        commonest(mapped(alike, [&](const RankSetup& rank) { return rank.links.*number; }));
  }
  // Behind an NVSwitch all GPUs are alike, so one host is enough to show a link that is down.
  if (number == &RankLinks::nvlinks && usual_of(ranks, &RankLinks::has_nvswitch)) {
    std::ranges::for_each(usual,
                          [all = usual_of(ranks, number)](auto& entry) { entry.second = all; });
  }
  return [=](const RankSetup& rank) {
    const double own = rank.links.*number;
    const double others = usual.at(rank.part.local_rank);
    const bool is_known = own > 0 || number == &RankLinks::rdma_ports ||
                          number == &RankLinks::own_ports ||
                          (number == &RankLinks::nvlinks && rank.links.architecture > 0);
    return own < others && is_known
               ? fmt::format("{} is {:g}, where others have {:g}", what, own, others)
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
  return {
      {"gpus_differ", exclude, "The host is of another kind; leave it out of the job.",
       differs(ranks, &RankSetup::gpu, "the GPU")},
      {"gpus_differ", warning,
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
       has_less(ranks, &Links::nvlinks, "the number of active NVLinks"), true},
      {"link_down", exclude, kPort,
       has_less(ranks, &Links::own_ports, "the number of active ports beside the GPU"), true},
      // The other ports may be for storage. If they carry the job, the tests show the loss.
      {"link_down", warning, kPort,
       has_less(ranks, &Links::rdma_ports, "the number of active RDMA ports")},
      {"link_down", warning, kPort,
       has(&Links::has_only_dead_ports, "no RDMA device has an active port")},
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

std::optional<Rate> usual_network_rate(Ranks ranks) {
  constexpr double kGbitOfOneTcpStream = 10;
  const double gbit = usual_of(ranks, &RankLinks::nic_gbit);
  if (gbit == 0 || (usual_of(ranks, &RankLinks::rdma_ports) == 0 && gbit > kGbitOfOneTcpStream)) {
    return std::nullopt;
  }
  const double ports = std::max(1.0, usual_of(ranks, &RankLinks::own_ports));
  Rate rate{ports * gbit, fmt::format("the NICs report {:g} Gbit/s{}", gbit,
                                      ports > 1 ? fmt::format(", and a GPU has {:g}", ports) : "")};
  const auto limit = [&](const char* whose, double lanes, double transfers) {
    // NCCL counts 12 GB/s for 16 lanes of 8 GT/s. A Grace GPU shows one lane, which it does not
    // use.
    if (const double most = 100 * lanes / 16 * transfers / 8;
        lanes > 1 && most > 0 && most < rate.value) {
      rate = {most, fmt::format("{}, but PCIe carries {:g} {}", rate.reason, most, whose)};
    }
  };
  limit("at the GPU", usual_of(ranks, &RankLinks::gpu_lanes),
        usual_of(ranks, &RankLinks::gpu_most_transfers));
  limit("at the NIC", ports * usual_of(ranks, &RankLinks::nic_lanes),
        usual_of(ranks, &RankLinks::nic_transfers));
  return rate;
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

std::vector<CheckFinding> find_unused_gpus(Ranks ranks, const StatedHardware& stated) {
  if (!ranks.front().gpu.empty() ||
      !(stated.hardware || usual_of(ranks, &RankLinks::has_nvidia_gpu))) {
    return {};
  }
  return {{.kind = "no_gpu",
           .message = fmt::format("{}, but CUDA finds none, so only host memory was tested",
                                  stated.hardware ? "--hardware says that the hosts have GPUs"
                                                  : "the hosts have NVIDIA GPUs"),
           .advice =
               "The driver is missing or has failed, or the container or the job was given no GPU; "
               "see nvidia-smi. To test only host memory, give --backend mpi."}};
}

SurveyedLinks usual_links(Ranks ranks) {
  SurveyedLinks links{.network = usual_network_rate(ranks),
                      .has_rdma = usual_of(ranks, &RankLinks::rdma_ports) > 0};
  if (usual_of(ranks, &RankLinks::has_nvswitch)) {
    const double count = usual_of(ranks, &RankLinks::nvlinks);
    const double each = rate_of_an_nvlink(usual_of(ranks, &RankLinks::architecture));
    links.nvlink = {
        count * each,
        fmt::format("a GPU has {:g} NVLinks to an NVSwitch, and NCCL gets {:g} GB/s of each", count,
                    each)};
  }
  std::map<std::string, std::set<std::string>> nics;
  for (const RankSetup& rank : ranks) {
    const bool is_shared = !nics[rank.part.host].insert(rank.nic).second && !rank.nic.empty();
    links.shares_nics = links.shares_nics || is_shared;
  }
  links.nics = commonest(
      mapped(nics, [](const auto& host) { return static_cast<int>(host.second.size()); }));
  return links;
}

}  // namespace collbench
