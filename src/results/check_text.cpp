#include "collbench/results/check_text.hpp"

#include <ctime>
#include <map>

#include "collbench/base/text.hpp"
#include "collbench/results/table.hpp"

namespace collbench {
namespace {

// A pass says little if there was neither a peer nor an expectation to fall short of.
std::string what_a_pass_means(const ClusterCheck& check) {
  const auto has_peers = [](const ClusterTest& test) {
    return std::ranges::any_of(test.measurements, [&](const Measurement& each) {
      return each.parts != test.measurements.front().parts;
    });
  };
  const std::size_t expected = present_in(check.tests, &ClusterTest::expected).size();
  if (expected == 0 && std::ranges::none_of(check.tests, has_peers)) {
    return "no run failed, but there is nothing to judge the speed by; give --hardware or "
           "--expect-link, or test more hosts";
  }
  return expected == 0 ? "nothing stands out, but what the hardware should give is unknown"
                       : "nothing stands out, and the speed is as expected wherever that is known";
}

std::string findings_text(const std::vector<CheckFinding>& findings) {
  constexpr std::size_t kMostOfAKind = 5;
  std::string text;
  for (const auto& alike : grouped_by(findings, [](const CheckFinding& each) {
         return fmt::format("{} {} {}", each.kind, static_cast<int>(each.severity), each.advice);
       })) {
    const std::string_view label = kSeverityNames.at(static_cast<std::size_t>(alike[0].severity));
    text += '\n';
    for (const CheckFinding& each : std::span(alike).first(std::min(alike.size(), kMostOfAKind))) {
      text += fmt::format("{}: {}\n", label, each.message);
    }
    if (alike.size() > kMostOfAKind) {
      text += fmt::format("{}: and {} more like these, which the JSON lists\n", label,
                          alike.size() - kMostOfAKind);
    }
    text += fmt::format("  {}\n", alike[0].advice);
  }
  return text;
}

std::string series_text(const std::vector<BurnInWindow>& series) {
  if (series.empty()) {
    return "";
  }
  return fmt::format(
      "\nburn-in: {} validated all-reduces\n  first   {}\n  slowest {}\n  last    {}\n",
      sum_of(series, &BurnInWindow::launches), window_line(series.front()),
      window_line(std::ranges::min(series, {}, &BurnInWindow::busbw)), window_line(series.back()));
}

// Samples are keyed by their label's value, because Prometheus refuses a series that comes twice.
std::string gauge(std::string_view name, std::string_view help, std::string_view label,
                  const std::map<std::string, double>& samples) {
  std::string text =
      fmt::format("# HELP collbench_check_{0} {1}\n# TYPE collbench_check_{0} gauge\n", name, help);
  for (const auto& sample : samples) {
    std::string value = as_valid_utf8(sample.first);
    replace_all(value, "\\", "\\\\");
    replace_all(value, "\"", "\\\"");
    replace_all(value, "\n", "\\n");
    text +=
        fmt::format("collbench_check_{}{} {}\n", name,
                    label.empty() ? "" : fmt::format("{{{}=\"{}\"}}", label, value), sample.second);
  }
  return text;
}

}  // namespace

std::string verdict_line(const ClusterCheck& check) {
  constexpr std::size_t kMostNamed = 8;
  const auto with = [&](Severity severity) {
    return filtered(check.findings, [&](const auto& each) { return each.severity == severity; });
  };
  const std::set<std::string> excluded = check.excluded();
  const std::vector<CheckFinding> faults = with(Severity::fail);
  const std::string hosts = count_of(check.hosts.size(), "host");
  if (!excluded.empty()) {
    return fmt::format("FAIL: exclude {} of {}: {}{}", excluded.size(), hosts,
                       first_few(mapped(excluded, readable), kMostNamed),
                       faults.empty() ? "" : "; and see " + count_of(faults.size(), "other fault"));
  }
  if (!faults.empty()) {
    return "FAIL: " + faults.front().message;
  }
  return fmt::format(
      "PASS: {}{}; {}{}", check.hosts.empty() ? "unnamed hosts" : hosts,
      std::ranges::any_of(check.tests, &ClusterTest::on_gpus) ? "" : ", without GPUs",
      what_a_pass_means(check),
      check.findings.empty() ? "" : "; see " + count_of(check.findings.size(), "warning"));
}

std::string exclude_option(const ClusterCheck& check) {
  const std::set<std::string> hosts = check.excluded();
  return hosts.empty() ? "" : "--exclude=" + shell_join({joined(hosts, ",")});
}

std::vector<Cells> test_rows(const ClusterCheck& check) {
  std::vector<Cells> rows{
      {"test", "size", "runs", "failed", "lowest GB/s", "typical GB/s", "expected GB/s"}};
  for (const ClusterTest& test : check.tests) {
    const auto good = mapped(
        filtered(test.measurements, [](const Measurement& each) { return each.failure.empty(); }),
        &Measurement::busbw);
    rows.push_back({test.name, test.bytes > 0 ? short_bytes(test.bytes, false) : kUndefined,
                    std::to_string(test.measurements.size()),
                    std::to_string(test.measurements.size() - good.size()),
                    good.empty() ? kUndefined : figure(std::ranges::min(good)),
                    figure(test.typical), test.expected ? figure(test.expected) : "unknown"});
  }
  return rows;
}

std::vector<std::string> reasoning_lines(const ClusterCheck& check) {
  const auto tests = mapped(check.tests, [](const ClusterTest& test) { return &test; });
  return mapped(grouped_by(tests, &ClusterTest::reasoning), [](const auto& alike) {
    return fmt::format("{}: {}", first_few(mapped(alike, &ClusterTest::name), 2),
                       alike[0]->reasoning);
  });
}

std::string window_line(const BurnInWindow& window) {
  const TimeUnit unit = TimeUnit::suiting(window.slowest_us);
  std::string line = fmt::format("{}: {} GB/s, slowest launch {} {}", window.time,
                                 figure(window.busbw), unit.figure(window.slowest_us), unit.name);
  if (const auto& clock = window.clock_mhz) {
    line += fmt::format(", lowest clock {:g} MHz (rank {})", clock->value, clock->rank);
  }
  if (const auto& heat = window.celsius) {
    line += fmt::format(", hottest GPU {:g} C (rank {})", heat->value, heat->rank);
  }
  return line;
}

std::string check_text(const ClusterCheck& check) {
  std::string text = verdict_line(check) + '\n';
  text += check.excluded().empty() ? "" : exclude_option(check) + '\n';
  text += findings_text(check.findings);
  text += check.model_cost.empty() ? "" : fmt::format("\ncost: {}\n", check.model_cost);
  if (!check.tests.empty()) {
    text += fmt::format("\n{}\nexpected bus bandwidth\n  {}\n", in_columns(test_rows(check), 1),
                        joined(reasoning_lines(check), "\n  "));
  }
  return text + series_text(check.series);
}

std::string exclude_list(const ClusterCheck& check) {
  return sum_of(check.excluded(), [](const std::string& host) { return host + '\n'; });
}

std::string prometheus_text(const ClusterCheck& check) {
  std::map<std::string, double> hosts;
  std::map<std::string, double> kinds;
  std::map<std::string, double> typical;
  std::map<std::string, double> expected;
  const std::set<std::string> excluded = check.excluded();
  for (const std::string& host : check.hosts) {
    hosts[host] = excluded.contains(host) ? 1 : 0;
  }
  for (const CheckFinding& finding : check.findings) {
    ++kinds[finding.kind];
  }
  for (const ClusterTest& test : check.tests) {
    if (test.typical) {
      typical[test.name] = 1e9 * *test.typical;
    }
    if (test.expected) {
      expected[test.name] = 1e9 * *test.expected;
    }
  }
  return gauge("passed", "Whether the cluster passed.", "", {{"", check.passes() ? 1 : 0}}) +
         gauge("timestamp_seconds", "When the check ended.", "", {{"", std::time(nullptr)}}) +
         gauge("host_excluded", "Whether the host should be excluded.", "host", hosts) +
         gauge("findings", "The number of findings.", "kind", kinds) +
         gauge("busbw_bytes_per_second", "The bus bandwidth of the sound parts.", "test", typical) +
         gauge("expected_busbw_bytes_per_second", "What the hardware should give.", "test",
               expected);
}

std::string CheckTable::footer(const Run& run) const {
  return fmt::format("{}\n{}{}", check_text(run.check.value()),
                     run_header(" check of a cluster", run.info, "broadcast and all-reduce"),
                     run_notes(run.info));
}

}  // namespace collbench
