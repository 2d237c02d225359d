#include "collbench/app/empty_result.hpp"

#include "collbench/app/check/check_record.hpp"
#include "collbench/base/cli/console.hpp"
#include "collbench/base/cli/version.hpp"
#include "collbench/base/text.hpp"
#include "collbench/results/check_text.hpp"
#include "collbench/results/result_json.hpp"

namespace collbench {

void say_that_older_file_stays(const std::string& path) {
  print_note("nothing was measured, so " + quote(path) + " is left as it was before this run");
}

void write_empty_result(const Request& request, const Ending& ending) {
  const OutputOptions& output = request.output;
  if (request.dry_run || request.list_cases) {
    return;
  }
  Run run = start_run({.version = version(),
                       .executable = request.command.front(),
                       .context = {{"command_line", shell_join(request.command)}}});
  run.ended_by = ending.reason;
  if (request.program.kind == Program::Kind::check) {
    run.check = {.findings = {unfinished(ending.reason)}};
  }
  try {
    // A monitor must not go on seeing an earlier pass.
    if (!output.prometheus_file.empty()) {
      OutputFile(output.prometheus_file).write(prometheus_text(run.check.value()));
    }
    if (output.file.empty()) {
      return;
    }
    if (const OutputFile file(output.file); file.holds_older_content()) {
      say_that_older_file_stays(output.file);
    } else {
      file.write(output.file_format == Format::json ? result_text(run) : "");
    }
  } catch (const std::exception& error) {
    print_warning(std::string("the result file is not this run's: ") + error.what());
  }
}

}  // namespace collbench
