#include "collbench/core/check/expectation.hpp"
#include "collbench/core/check/judge.hpp"
#include "collbench/results/check_json.hpp"
#include "collbench/results/check_text.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/tools/analysis/evidence.hpp"
#include "collbench/tools/commands/commands.hpp"

namespace collbench {

CommandOutput check_command(const std::vector<std::string>& command) {
  StatedHardware stated;
  bool wants_json = false;
  const ParsedCommand parsed = parse_options(
      {.name = "collbench check",
       .purpose =
           "Gives a verdict on a cluster from the logs of nccl-tests, or from result files, and "
           "says which hosts to exclude. The exit status is 1 if the cluster fails.",
       .examples = "Examples:\n"
                   "  collbench check pairwise-logs/\n"
                   "  collbench check all_reduce.log --hardware h100 --format json",
       .groups = {{"The verdict",
                   {option("--hardware", "NAME", kHardwareHelp, stated.hardware, read_hardware),
                    option("--expect-link", "RATE", kExpectLinkHelp, stated.link_gbit,
                           read_link_rate),
                    choice("--format", "For standard output (table)", wants_json,
                           {{"table", false}, {"json", true}})}}},
       .operands = "LOG_OR_RESULT..."},
      command);
  if (parsed.operands.empty()) {
    throw InputError(
        "give logs, result files or folders of them; to test a cluster now, run bench_check");
  }
  Evidence evidence = read_evidence(parsed.operands);
  ClusterCheck& check = evidence.check;
  for (ClusterTest& test : check.tests) {
    expect(test, stated);
  }
  judge(check);
  CommandOutput output{.warnings = evidence.warnings,
                       .status = check.passes() ? kExitOk : kExitFailed};
  if (wants_json) {
    JsonWriter json(appending_to(output.text));
    json.document([&] { write_check(json, check); });
  } else {
    output.text = check_text(check);
  }
  return output;
}

}  // namespace collbench
