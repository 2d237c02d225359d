#include "collbench/core/check/expectation.hpp"

#include <array>

#include "collbench/base/errors.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/figure.hpp"

namespace collbench {
namespace {

// The all-reduce figures are the pass marks of Azure/azurehpc-health-checks, in conf/.
constexpr auto kHardware = std::to_array<Hardware>({{"a100", "Azure's ND A100 v4", 228, 200},
                                                    {"h100", "Azure's ND H100 v5", 460, 400},
                                                    {"h200", "Azure's ND H200 v5", 431, 400}});
constexpr int kGpusOfAHost = 8;

// NCCL's maintainers expect 12 GB/s of each 100 Gbit/s (nccl-tests, issue 119).
constexpr double kPayloadPerGbit = 0.12;

// An expectation, or with a value of 0 the reason why there is none.
Rate unknown(std::string_view why) {
  return {0, fmt::format("unknown, because {}", why)};
}

Rate of_one_link(const StatedHardware& stated, const SurveyedLinks& links) {
  std::optional<Rate> wire = links.network;
  if (stated.link_gbit) {
    wire = {*stated.link_gbit, fmt::format("--expect-link says {:g} Gbit/s", *stated.link_gbit)};
  } else if ((!wire || !links.has_rdma) && stated.hardware) {
    wire = {stated.hardware->link_gbit,
            fmt::format("{} has {:g} Gbit/s for each GPU (give --expect-link if yours differs)",
                        stated.hardware->example, stated.hardware->link_gbit)};
  }
  return wire ? Rate{kPayloadPerGbit * wire->value, wire->reason + ", of which 96% is payload"}
              : unknown("no RDMA port tells its rate; give --expect-link or --hardware");
}

Rate inside_a_host(const ClusterTest& test, const StatedHardware& stated,
                   const SurveyedLinks& links) {
  if (test.collective != "allreduce") {
    return unknown("inside a host there is a figure only for all-reduce");
  }
  Rate rate =
      links.nvlink.value_or(unknown(stated.hardware ? "the figure of --hardware is for eight GPUs"
                                                    : "no NVSwitch is known of; give --hardware"));
  // A switch that also reduces gives more than its links' rate, which only the published figure
  // has.
  if (stated.hardware && test.ranks == kGpusOfAHost && stated.hardware->allreduce > rate.value) {
    rate = {stated.hardware->allreduce,
            fmt::format("the published figure for {} is {:g} GB/s", stated.hardware->example,
                        stated.hardware->allreduce)};
  }
  return rate;
}

Rate across_hosts(const ClusterTest& test, const StatedHardware& stated,
                  const SurveyedLinks& links) {
  Rate rate = of_one_link(stated, links);
  const int local = test.ranks / test.hosts;
  if (rate.value == 0 || local <= 1 || test.hosts == 1 || test.collective == "sendrecv") {
    return rate;
  }
  if (test.collective == "alltoall") {
    return {rate.value * (test.ranks - 1) / (test.ranks - local),
            rate.reason + "; the blocks for a GPU's own host do not cross it"};
  }
  if (test.collective == "gather" || test.collective == "scatter" ||
      test.collective == "alltoallv") {
    return unknown("this collective loads the links unequally");
  }
  const int nics = stated.link_gbit || !links.network ? local : std::min(local, links.nics);
  rate = {rate.value * nics,
          fmt::format("{}; rings use {} of a host", rate.reason, count_of(nics, "such link"))};
  if (links.inside && *links.inside < rate.value) {
    rate = {*links.inside, fmt::format("{}, but inside a host the all-reduce reached only {} GB/s",
                                       rate.reason, figure(links.inside))};
  }
  return rate;
}

Rate expectation_of(const ClusterTest& test, const StatedHardware& stated,
                    const SurveyedLinks& links) {
  if (test.scope == TestScope::gpus) {
    return unknown(
        "it depends on the path between the two; the hosts' all-reduce is judged instead");
  }
  if (test.hosts == 0) {
    return unknown("the log does not say on how many hosts it ran; import it with --nodes");
  }
  if (!test.on_gpus && test.scope != TestScope::rail) {
    return unknown("on host memory it depends on MPI's algorithm and on the CPUs");
  }
  // Below these sizes, latency keeps even sound hardware well under its rate.
  constexpr double kMiB = 1 << 20;
  const double enough = test.scope == TestScope::rail ? (test.on_gpus ? 32 * kMiB : kMiB)
                                                      : std::max(128 * kMiB, kMiB * test.ranks);
  const Rate rate = test.scope == TestScope::host   ? inside_a_host(test, stated, links)
                    : test.scope == TestScope::rail ? of_one_link(stated, links)
                                                    : across_hosts(test, stated, links);
  constexpr double kLongEnoughNs = 5e6;
  return rate.value == 0 || test.bytes >= std::min(enough, rate.value * kLongEnoughNs)
             ? rate
             : unknown(fmt::format(
                   "the size is too small to reach {} GB/s ({}); run it with {} or more",
                   figure(rate.value), rate.reason, short_bytes(enough, false)));
}

}  // namespace

Hardware read_hardware(std::string_view name) {
  const auto* const found = std::ranges::find(kHardware, lower_case(trim(name)), &Hardware::name);
  if (found == kHardware.end()) {
    throw InputError("there are no figures for {}; use one of: {}; or give --expect-link",
                     quote(name), joined(mapped(kHardware, &Hardware::name)));
  }
  return *found;
}

double read_link_rate(std::string_view text) {
  const auto [digits, written] = split_quantity(text);
  const std::string unit = lower_case(written);
  const auto number = parse_decimal(digits);
  const std::size_t prefix = std::string_view("kmgt").find(unit.empty() ? ' ' : unit.front());
  constexpr auto kEndings = std::to_array<std::string_view>({"b", "b/s", "bps", "bit", "bit/s"});
  // GB would be bytes, which is eight times as much.
  if (number.value_or(0) == 0 || prefix == std::string_view::npos ||
      std::ranges::count(kEndings, unit.substr(1)) == 0 ||
      (written[1] == 'B' && !unit.substr(1).starts_with("bit"))) {
    throw InputError("{} is no rate in bits a second; write it like 400Gb or 800Mb, with a small b",
                     quote(trim(text)));
  }
  return *number * std::array{1e-6, 1e-3, 1.0, 1e3}.at(prefix);
}

void expect(ClusterTest& test, const StatedHardware& stated, const SurveyedLinks& links) {
  const Rate rate = expectation_of(test, stated, links);
  const bool is_outright = stated.link_gbit && test.scope >= TestScope::rail;
  if (rate.value > 0 && (!test.expected || is_outright)) {
    test.expected = rate.value;
    test.reasoning =
        fmt::format("{}; it fails below {:.0f}% of that", rate.reason, 100 * pass_mark(test));
  } else if (!test.expected) {
    test.reasoning = rate.reason;
  }
}

// GPUs repeat within a percent or so. MPI shares its cores with the kernel's network stack, and
// through shared memory its speed varies almost threefold with the cores that the ranks land on.
Tolerance usual_tolerance(bool on_gpus, bool crosses_network, bool is_crowded) {
  constexpr double kTimeSlicesUs = 15'000;
  if (on_gpus && !is_crowded) {
    return {};
  }
  return {crosses_network ? 0.2 : 0.75, is_crowded ? kTimeSlicesUs : 0};
}

// A collective across hosts also depends on NCCL's choice of algorithm, and on shared uplinks.
double pass_mark(const ClusterTest& test) {
  return test.scope == TestScope::hosts ? 0.5 : 0.7;
}

}  // namespace collbench
