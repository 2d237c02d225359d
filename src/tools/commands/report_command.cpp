
#include "collbench/base/cli/version.hpp"
#include "collbench/base/text.hpp"
#include "collbench/sources/files/file_kinds.hpp"
#include "collbench/sources/files/input_stream.hpp"
#include "collbench/sources/options/values.hpp"
#include "collbench/tools/commands/commands.hpp"
#include "collbench/tools/commands/shared_options.hpp"
#include "collbench/tools/diagnosis/diagnosis.hpp"
#include "collbench/tools/report/page.hpp"

namespace collbench {
namespace {

// Empty for a pipe, which can be read only once, and for a file that its own reader will refuse.
std::string start_of_file(const std::string& path) try {
  std::error_code error;
  return std::string(std::filesystem::is_regular_file(path, error) ? InputStream(path, {}).start()
                                                                   : "");
} catch (const InputError&) {
  return "";
}

// Takes traces and diagnoses out of the paths. A folder is one job, and all loose traces are one.
std::vector<DiagnosedJob> take_jobs(std::vector<std::string>& paths) {
  std::vector<DiagnosedJob> jobs;
  const auto add_job = [&](const std::vector<std::string>& traces) {
    jobs.push_back({traces.front(),
                    diagnosis_json(diagnose(read_job(traces, {.wants_activity = true}), nullptr))});
  };
  const auto is_trace = [](const std::string& file) {
    return starts_as_timed_trace(start_of_file(file));
  };
  const auto is_result = [](const std::string& file) {
    return start_of_file(file).find(R"("benchmarks")") != std::string::npos;
  };
  std::vector<std::string> loose;
  std::vector<std::string> others;
  for (const std::string& path : paths) {
    const std::vector<std::string> files = trace_files_at(path);
    if (start_of_file(path).find(R"("collbench_diagnosis")") != std::string::npos) {
      jobs.push_back({path, naming_file(path, [&] { return read_text(path); })});
    } else if (std::ranges::none_of(files, is_trace) || std::ranges::any_of(files, is_result)) {
      others.push_back(path);
    } else if (files.front() == path) {
      loose.push_back(path);
    } else {
      add_job({path});
    }
  }
  if (!loose.empty()) {
    add_job(loose);
  }
  paths = others;
  return jobs;
}

}  // namespace

CommandOutput report_command(const std::vector<std::string>& command) {
  ReportSettings settings{.version = version()};
  std::string baseline;
  std::string target;
  OptionGroup regressions{"Regressions", compare_options(settings.compare)};
  regressions.options.push_back(
      option("--baseline", "RESULT", "Compare each run with this one (of just two runs, the first)",
             baseline));
  const ParsedCommand parsed = parse_options(
      {.name = "collbench report",
       .purpose = "Writes one HTML page that needs no network. Each RESULT is a run: a result file "
                  "or a log of nccl-tests, or a folder with one for each launch. It may also be a "
                  "job's traces, or the JSON of collbench diagnose.",
       .examples = "Examples:\n"
                   "  collbench report run.json -o run.html\n"
                   "  collbench report before/ after/ -o change.html\n"
                   "  collbench report traces/ -o job.html",
       .groups = {{"Output",
                   {option("-o,--output", "FILE", "The page to write", target, read_file_name),
                    option("--title", "TEXT", "Its heading", settings.title)}},
                  regressions},
       .operands = "RESULT..."},
      command);
  if (parsed.operands.empty() || target.empty()) {
    throw InputError("give {}, as in: collbench report run.json -o run.html",
                     parsed.operands.empty() ? "a result file" : "-o FILE");
  }
  // If the name after -o was forgotten, a result file has taken its place and would be overwritten.
  if (lower_case(target).ends_with(".json")) {
    throw InputError("{} is named like a result file; give -o a name that ends in .html",
                     quote(target));
  }
  std::vector<std::string> paths = parsed.operands;
  const std::vector<DiagnosedJob> jobs = take_jobs(paths);
  if (parsed.given.contains("--baseline")) {
    std::erase(paths, baseline);
    paths.insert(paths.begin(), baseline);
    settings.has_baseline = true;
  }
  std::vector<RunSet> sets;
  std::vector<std::string> files;
  for (const std::string& path : parsed.operands) {
    if (std::ranges::count(paths, path) == 0) {
      append(files, trace_files_at(path));
    }
  }
  for (const std::string& path : paths) {
    append(files, sets.emplace_back(path).files());
  }
  save_output(target, report_page(sets, settings, jobs), files);
  return {};
}

}  // namespace collbench
