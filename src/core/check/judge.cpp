#include "collbench/core/check/judge.hpp"

#include <map>

#include "collbench/base/text.hpp"
#include "collbench/core/check/blame.hpp"
#include "collbench/core/check/expectation.hpp"
#include "collbench/results/figure.hpp"
#include "collbench/results/statistics.hpp"

namespace collbench {
namespace {

// The same fault shows in several tests, and is reported once.
class FindingList {
 public:
  // `subject` starts the message, and each test adds its `evidence`.
  void add(const CheckFinding& finding, const std::string& subject, const ClusterTest& test,
           const std::string& evidence) {
    const std::size_t place =
        places_.try_emplace(finding.kind + subject, entries_.size()).first->second;
    if (place == entries_.size()) {
      entries_.push_back({finding, subject});
    }
    CheckFinding& known = entries_[place].finding;
    known.severity = std::max(known.severity, finding.severity);
    known.ratio = known.ratio && finding.ratio ? std::min(known.ratio, finding.ratio) : known.ratio;
    if (std::ranges::count(known.tests, test.name) == 0) {
      known.tests.push_back(test.name);
    }
    entries_[place].evidence.push_back(fmt::format("{} ({})", evidence, test.name));
  }

  std::vector<CheckFinding> all() const {
    return mapped(entries_, [](const Entry& entry) {
      CheckFinding finding = entry.finding;
      finding.message = fmt::format("{}: {}", entry.subject, first_few(entry.evidence, 2, "; "));
      return finding;
    });
  }

 private:
  struct Entry {
    CheckFinding finding;
    std::string subject;
    std::vector<std::string> evidence;
  };

  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> places_;
};

struct Judged {
  const ClusterTest* test;
  Assessment found;
};

constexpr const char* kNetworkAdvice =
    "Suspect the NIC, its cable or switch port, or the PCIe link of the NIC or the GPU; compare "
    "ibstat, perfquery and lspci -vv with a sound host's.";
constexpr const char* kInsideAdvice =
    "Suspect an NVLink that is down, PCIe ACS, a throttled GPU or another job; see nvidia-smi "
    "nvlink -s and nvidia-smi -q -d PERFORMANCE.";

bool crosses_network(const ClusterTest& test) {
  return test.scope >= TestScope::rail;
}

std::string name_part(const HostPart& part, const ClusterTest& test) {
  return test.scope == TestScope::gpus
             ? fmt::format("local rank {} of {}", part.local_rank.value_or(0), readable(part.host))
             : readable(part.host);
}

std::string name_route(const Route& route, const ClusterTest& test) {
  const auto names = mapped(route.parts(), [&](const auto& part) { return name_part(part, test); });
  return names.empty()        ? quote(route.tries.front()->source)
         : test.is_directed() ? joined(names, " to ")
                              : first_few(names, 4, names.size() == 2 ? " and " : ", ");
}

std::vector<std::string> hosts_on(const Route& route) {
  std::vector<std::string> hosts = mapped(route.parts(), &HostPart::host);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  return hosts;
}

const Measurement& first_failure(const Route& route) {
  return **std::ranges::find_if(route.tries,
                                [](const auto* each) { return !each->failure.empty(); });
}

std::string rate_text(double rate, double reference, std::string_view of) {
  return fmt::format("{} GB/s, {:.0f}% of {} {}", figure(rate), 100 * rate / reference, of,
                     figure(reference));
}

// A fault on every rail of a host is the host's.
bool is_one_rail_of_several(const HostPart& part, std::span<const Judged> all) {
  return std::ranges::any_of(all, [&](const Judged& other) {
    const auto is_on_host = [&](const Suspect& each) { return each.part.host == part.host; };
    return other.test->scope == TestScope::rail &&
           std::ranges::any_of(other.test->measurements,
                               [&](const Measurement& each) {
                                 return !each.parts.empty() && each.parts[0].host == part.host &&
                                        each.parts[0].local_rank != part.local_rank;
                               }) &&
           std::ranges::none_of(other.found.blamed, is_on_host);
  });
}

// Where GPUs are joined unequally, one that is slow in most hosts is so by design.
bool is_slow_by_design(const Judged& judged, const Suspect& suspect) {
  const auto hosts_among = [&](const std::vector<HostPart>& parts) {
    const auto alike = filtered(
        parts, [&](const HostPart& each) { return each.local_rank == suspect.part.local_rank; });
    return grouped_by(alike, &HostPart::host).size();
  };
  std::vector<HostPart> all;
  for (const Route& route : judged.found.routes) {
    append(all, route.parts());
  }
  return judged.test->scope == TestScope::gpus && judged.test->has_unequal_paths &&
         2 * hosts_among(mapped(judged.found.blamed, &Suspect::part)) > hosts_among(all);
}

void find_blamed(const Judged& judged, const Suspect& suspect, std::span<const Judged> all,
                 FindingList& list) {
  const ClusterTest& test = *judged.test;
  const auto routes =
      mapped(suspect.routes, [&](std::size_t at) { return judged.found.routes[at]; });
  const auto bad = filtered(routes, &Route::is_bad);
  const auto failed = filtered(bad, &Route::failures);
  const bool is_rail = test.scope == TestScope::rail && is_one_rail_of_several(suspect.part, all);
  const bool is_gpu = test.scope == TestScope::gpus;
  CheckFinding finding{
      is_rail  ? "slow_rail"
      : is_gpu ? "slow_gpu"
               : "slow_host",
      failed.empty() && is_slow_by_design(judged, suspect) ? Severity::warning : Severity::exclude,
      {suspect.part.host}};
  finding.advice = crosses_network(test) ? kNetworkAdvice : kInsideAdvice;
  if (is_rail || is_gpu) {
    finding.local_ranks = {suspect.part.local_rank.value_or(0)};
  }
  std::vector<std::string> signs;
  if (failed.size() < bad.size()) {
    const double rate = median(mapped(
        filtered(bad, [](const Route& route) { return route.failures == 0; }), &Route::best));
    finding.ratio = rate / judged.found.typical.value();
    signs.push_back(fmt::format("{} {}",
                                !test.is_directed() ? "runs at"
                                : suspect.receives  ? "receives at"
                                                    : "sends at",
                                rate_text(rate, *judged.found.typical, "the typical")));
    signs.back() += routes.size() > 1 ? fmt::format(", with {} of {} partners",
                                                    bad.size() - failed.size(), routes.size())
                                      : "";
  } else {
    finding.kind = first_failure(failed.front()).failure;
    finding.advice = advice_on_failure(finding.kind);
  }
  if (!failed.empty()) {
    signs.push_back(fmt::format("fails in {}", count_of(sum_of(failed, &Route::failures), "run")));
    signs.back() += signs.size() == 1 ? ": " + first_failure(failed.front()).reason : "";
  }
  list.add(finding,
           is_rail
               ? fmt::format("rail {} of {}", finding.local_ranks[0], readable(suspect.part.host))
               : name_part(suspect.part, test),
           test, joined(signs, ", and "));
}

void find_failure(const ClusterTest& test, const Route& route, FindingList& list) {
  const Measurement& failed = first_failure(route);
  list.add({failed.failure, Severity::fail, hosts_on(route), "", advice_on_failure(failed.failure)},
           name_route(route, test), test, failed.reason);
}

void find_slow_routes(const Judged& judged, FindingList& list) {
  const ClusterTest& test = *judged.test;
  const std::vector<Route>& routes = judged.found.routes;
  const auto slow = filtered(routes, [](const Route& route) {
    return route.is_bad && route.failures == 0 && route.blames == 0;
  });
  if (slow.size() > std::max<std::size_t>(4, routes.size() / 10)) {
    const double rate = median(mapped(slow, &Route::best));
    // Uplinks are seldom oversubscribed by more than three to one.
    const bool is_severe = crosses_network(test) && 3 * rate < judged.found.typical;
    return list.add(
        {"uneven",
         is_severe ? Severity::fail : Severity::warning,
         {},
         "",
         "Links between racks or sockets may be slower by design, or share an uplink. If not, "
         "check the switches' uplinks and routing."},
        "many links are slow, with no host to blame", test,
        fmt::format("{} of {} run at {}", slow.size(), routes.size(),
                    rate_text(rate, judged.found.typical.value(), "the typical")));
  }
  for (const Route& route : slow) {
    const bool repeats = route.tries.size() >= test.least_tries;
    const bool may_be_design = test.scope == TestScope::gpus && test.has_unequal_paths;
    CheckFinding finding{test.scope == TestScope::host ? "slow_host" : "slow_link",
                         repeats && !may_be_design ? Severity::fail : Severity::warning,
                         hosts_on(route)};
    finding.advice =
        crosses_network(test)
            ? "No host is shown to be slow with others, so suspect a cable or a switch "
              "port on this path. Test each host with other partners to be sure."
            : kInsideAdvice;
    finding.ratio = route.best / judged.found.typical.value();
    list.add(finding, name_route(route, test), test,
             rate_text(route.best, *judged.found.typical, "the typical") +
                 (repeats ? "" : ", in its only run"));
  }
}

// Rails that ran together have names that differ only in their number.
double best_of_rails_like(const ClusterTest& test, const ClusterCheck& check) {
  const auto kind_of = [](const ClusterTest& each) {
    std::string name = each.name;
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return std::tuple(name, each.scope, each.bytes, each.on_gpus);
  };
  return std::ranges::max(mapped(check.tests, [&](const ClusterTest& each) {
    return kind_of(each) == kind_of(test) ? each.typical.value_or(0) : 0;
  }));
}

// What slows all parts of a test alike shows only beside the other rails, or the hardware's rate.
void find_slow_test(const ClusterTest& test, const ClusterCheck& check, FindingList& list) {
  if (!test.typical) {
    return;
  }
  const double typical = *test.typical;
  const double best_rail = best_of_rails_like(test, check);
  const bool is_slow_rail =
      test.scope == TestScope::rail && typical < test.slow_below(0.9 * best_rail);
  if (is_slow_rail) {
    list.add(
        {"slow_rail",
         test.has_unequal_paths ? Severity::warning : Severity::fail,
         {},
         "",
         "Suspect that rail's switch, or a GPU that has no NIC of its own; see nvidia-smi topo "
         "-m, and NCCL_IB_HCA.",
         {},
         typical / best_rail},
        "a rail is slow between all hosts", test, rate_text(typical, best_rail, "the best rail's"));
  } else if (test.expected && typical < pass_mark(test) * *test.expected) {
    list.add({crosses_network(test) ? "slow_fabric" : "slow_inside",
              Severity::fail,
              {},
              "",
              crosses_network(test)
                  ? "Suspect TCP in place of RDMA, NICs that are not selected, or no GPUDirect "
                    "RDMA; NCCL_DEBUG=INFO shows the network and the NICs in use."
                  : kInsideAdvice,
              {},
              typical / *test.expected},
             crosses_network(test) ? "the whole fabric is slow" : "every host is slow inside", test,
             rate_text(typical, *test.expected, "the expected"));
  }
}

}  // namespace

std::string advice_on_failure(std::string_view kind) {
  if (kind == "no_memory") {
    return "Another job or a leftover process holds the memory; see nvidia-smi, or give --sizes.";
  }
  return kind == "wrong_data"
             ? "Suspect a GPU's memory, a NIC or a cable; see the ECC counts of nvidia-smi -q and "
               "the Xid lines of dmesg, and do not train on these hosts until it is explained."
             : "Suspect a link that is down or flaps, or a stuck GPU; see ibstat and dmesg on "
               "these hosts, and run them again with NCCL_DEBUG=WARN.";
}

void judge(ClusterCheck& check) {
  std::vector<Judged> all;
  for (ClusterTest& test : check.tests) {
    test.typical = all.emplace_back(Judged{&test, assess(test)}).found.typical;
  }
  FindingList list;
  for (const Judged& judged : all) {
    for (const Suspect& suspect : judged.found.blamed) {
      find_blamed(judged, suspect, all, list);
    }
    find_slow_test(*judged.test, check, list);
    for (const Route& route : judged.found.routes) {
      if (route.failures > 0 && route.blames == 0) {
        find_failure(*judged.test, route, list);
      }
    }
    find_slow_routes(judged, list);
  }
  std::erase_if(check.findings, [](const CheckFinding& each) { return !each.tests.empty(); });
  append(check.findings, list.all());
  std::ranges::stable_sort(check.findings, std::greater(), &CheckFinding::severity);
}

}  // namespace collbench
